// embedded:io/socket/listener. Connections past the board's count wait in the kernel's backlog.
#include "socket.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
  Watcher watcher;
  xsSlot object, onReadable;
  int fd, port;
  int waitingCount;
  struct {
    int fd;
    Address peer;
  } waiting[kMaxConnections];
} Listener;

// An open listener is held, so the collector never has one to destroy.
void xs_listener_destructor_(void* data) {}

static Listener* thisListener(xsMachine* the) {
  if (!xsmcGetHostData(xsThis)) xsUnknownError("the listener is closed");
  return xsmcGetHostDataValidate(xsThis, xs_listener_destructor_);
}

static int64_t prepare(Watcher* self, struct pollfd fds[2]) {
  fds[0].fd = ((Listener*)self)->fd;
  fds[0].events = connectionCount < kMaxConnections ? POLLIN : 0;
  return LOOP_NEVER;
}

static void wake(Watcher* self, const struct pollfd fds[2], int64_t now) {
  Listener* listener = (Listener*)self;
  if (!fds[0].revents || connectionCount == kMaxConnections) return;
  socklen_t size = sizeof(Address);
  int fd = accept(listener->fd, &listener->waiting[listener->waitingCount].peer.any, &size);
  if (fd < 0) return;
  listener->waiting[listener->waitingCount++].fd = fd;
  connectionCount++;
  self->pending = true;
}

static void deliver(Watcher* self, xsMachine* the) {
  Listener* listener = (Listener*)self;
  if (listener->waitingCount) callBack(the, &listener->onReadable, &listener->object, listener->waitingCount);
}

static const char* explain(int error) {
  if (error == EADDRINUSE) return "the port is in use. Choose another with --port.";
  if (error == EACCES) return "the port needs privileges. Choose another with --port.";
  if (error == EADDRNOTAVAIL) return "this machine has no such address. Choose another with --host.";
  return strerror(error);
}

static int bindAndListen(xsMachine* the, Address* address, socklen_t size) {
  int fd = socket(address->any.sa_family, SOCK_STREAM, 0), yes = 1;
  if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) && !bind(fd, &address->any, size) &&
      !listen(fd, SOMAXCONN) && !getsockname(fd, &address->any, &size) && !fcntl(fd, F_SETFL, O_NONBLOCK)) {
    return fd;
  }
  const char* reason = explain(errno);
  char text[INET6_ADDRSTRLEN];
  addressToText(address, text);
  if (fd >= 0) close(fd);
  xsUnknownError("cannot listen on %s port %d: %s", text, addressPort(address), reason);
  return -1;
}

void xs_listener_constructor(xsMachine* the) {
  static const WatcherClass kind = {prepare, wake, deliver};
  Address address;
  socklen_t size = addressFromOptions(the, &address);
  int fd = bindAndListen(the, &address, size);
  Listener* listener = loopAdd(&kind, sizeof(Listener));
  listener->fd = fd;
  listener->port = addressPort(&address);
  attach(the, &xsThis, listener, xs_listener_destructor_);
  hold(the, &listener->object, &xsThis);
  if (getOption(the, "target")) xsmcSet(xsThis, xsFindID("target"), xsResult);
  holdOption(the, &listener->onReadable, "onReadable");
}

void xs_listener_close_(xsMachine* the) {
  if (!xsmcGetHostData(xsThis)) return;
  Listener* listener = thisListener(the);
  for (int i = 0; i < listener->waitingCount; i++) close(listener->waiting[i].fd);
  connectionCount -= listener->waitingCount;
  close(listener->fd);
  attach(the, &xsThis, NULL, NULL);
  release(the, &listener->object);
  release(the, &listener->onReadable);
  loopRemove(&listener->watcher);
}

/** Takes a blank TCP object, and returns it connected, or nothing. */
void xs_listener_read(xsMachine* the) {
  Listener* listener = thisListener(the);
  if (!listener->waitingCount) return;
  tcpAdopt(the, &xsArg(0), listener->waiting[0].fd, &listener->waiting[0].peer);
  memmove(listener->waiting, listener->waiting + 1, --listener->waitingCount * sizeof(listener->waiting[0]));
  xsResult = xsArg(0);
}

void xs_listener_get_port(xsMachine* the) {
  xsmcSetInteger(xsResult, thisListener(the)->port);
}
