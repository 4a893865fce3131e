// embedded:io/socket/tcp, behaving as it does on lwIP.
#include "socket.h"
#include "stream.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
  Stream stream;
  int fd;
  Address peer;
  bool connecting;
  bool blocked;  // the kernel's buffer is full
} TCP;

int connectionCount;

// An open socket is held, so the collector never has one to destroy.
void xs_tcp_destructor(void* data) {}

static TCP* thisTCP(xsMachine* the) {
  if (!xsmcGetHostData(xsThis)) xsUnknownError("the socket is closed");
  return xsmcGetHostDataValidate(xsThis, xs_tcp_destructor);
}

static void setOption(TCP* tcp, int level, int name, int value) {
  setsockopt(tcp->fd, level, name, &value, sizeof(value));
}

static void transmit(TCP* tcp) {
  Stream* stream = &tcp->stream;
  if (!streamDrain(stream, tcp->fd, kStreamBytes)) {
    stream->output.length = 0;
    streamEnd(stream);
  }
  tcp->blocked = stream->output.length > 0;
}

static int64_t prepare(Watcher* self, struct pollfd fds[2]) {
  TCP* tcp = (TCP*)self;
  bool receiving = !tcp->connecting && !tcp->stream.ended && tcp->stream.input.length < kStreamBytes;
  fds[0].fd = tcp->fd;
  fds[0].events = (receiving ? POLLIN : 0) | (tcp->connecting || tcp->blocked ? POLLOUT : 0);
  return LOOP_NEVER;
}

static void finishConnecting(TCP* tcp) {
  int error = 0;
  socklen_t size = sizeof(error);
  getsockopt(tcp->fd, SOL_SOCKET, SO_ERROR, &error, &size);
  tcp->connecting = false;
  if (error) streamEnd(&tcp->stream);
  else tcp->stream.drained = tcp->stream.watcher.pending = true;
}

static void wake(Watcher* self, const struct pollfd fds[2], int64_t now) {
  TCP* tcp = (TCP*)self;
  if (!fds[0].revents) return;
  if (tcp->connecting) return finishConnecting(tcp);
  // An error or a hang-up shows in the next read or write.
  bool readable = fds[0].events & POLLIN && fds[0].revents & ~POLLOUT;
  if (readable && !streamFill(&tcp->stream, tcp->fd)) streamEnd(&tcp->stream);
  if (tcp->blocked && fds[0].revents & ~POLLIN) transmit(tcp);
}

static void deliver(Watcher* self, xsMachine* the) {
  Stream* stream = (Stream*)self;
  if (stream->ended) stream->drained = false;
  streamDeliver(self, the);
}

static void flush(Watcher* self) {
  TCP* tcp = (TCP*)self;
  if (tcp->stream.output.length && !tcp->blocked) transmit(tcp);
}

static TCP* create(int fd, const Address* peer) {
  static const WatcherClass kind = {prepare, wake, deliver, flush};
  TCP* tcp = streamAdd(&kind, sizeof(TCP));
  tcp->fd = fd;
  tcp->peer = *peer;
  fcntl(fd, F_SETFL, O_NONBLOCK);
  // With the kernel's megabytes of buffer, a peer that stops reading would go unnoticed.
  setOption(tcp, SOL_SOCKET, SO_SNDBUF, kStreamBytes);
  return tcp;
}

void tcpAdopt(xsMachine* the, xsSlot* object, int fd, const Address* peer) {
  TCP* tcp = create(fd, peer);
  attach(the, object, tcp, xs_tcp_destructor);
  hold(the, &tcp->stream.object, object);
}

static TCP* takeOver(xsMachine* the) {
  TCP* tcp = xsmcGetHostDataValidate(xsResult, xs_tcp_destructor);
  if (!tcp) xsUnknownError("invalid from");
  streamClose(the, &tcp->stream);
  tcp->stream.arrived = tcp->stream.watcher.pending = true;
  tcp->stream.drained = !tcp->connecting;
  return tcp;
}

static TCP* dial(xsMachine* the) {
  Address peer;
  if (!getOption(the, "address")) xsUnknownError("invalid address");
  socklen_t size = addressFromOptions(the, &peer);
  int fd = connectionCount < kMaxConnections ? socket(peer.any.sa_family, SOCK_STREAM, 0) : -1;
  if (fd < 0) xsRangeError("no socket: %d TCP connections are open", connectionCount);
  connectionCount++;
  TCP* tcp = create(fd, &peer);
  tcp->connecting = connect(fd, &peer.any, size) == 0 || errno == EINPROGRESS;
  if (!tcp->connecting) streamEnd(&tcp->stream);
  return tcp;
}

static void requireBufferFormat(xsMachine* the, xsSlot* format) {
  if (strcmp(fxToString(the, format), "buffer")) xsRangeError("the simulator has only the format \"buffer\"");
}

void xs_tcp_constructor(xsMachine* the) {
  // Without options it makes the blank object that Listener's read fills.
  if (!xsmcArgc || xsmcTypeOf(xsArg(0)) == xsUndefinedType) return;
  if (getOption(the, "format")) requireBufferFormat(the, &xsResult);
  TCP* tcp = getOption(the, "from") ? takeOver(the) : dial(the);
  if (getOption(the, "nodelay")) setOption(tcp, IPPROTO_TCP, TCP_NODELAY, xsmcTest(xsResult));
  attach(the, &xsThis, tcp, xs_tcp_destructor);
  streamOpen(the, &tcp->stream, "onError");
}

void xs_tcp_close(xsMachine* the) {
  if (!xsmcGetHostData(xsThis)) return;
  TCP* tcp = thisTCP(the);
  Stream* stream = &tcp->stream;
  if (stream->input.length) {
    // lwIP resets a connection that is closed with bytes unread, and drops what it had yet to send.
    struct linger reset = {.l_onoff = 1};
    setsockopt(tcp->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
  } else if (stream->output.length) {
    // Otherwise the rest goes out after the close, so make room for it in the kernel.
    setOption(tcp, SOL_SOCKET, SO_SNDBUF, 16 * kStreamBytes);
    transmit(tcp);
  }
  close(tcp->fd);
  connectionCount--;
  streamClose(the, stream);
  loopRemove(&stream->watcher);
}

void xs_tcp_read(xsMachine* the) {
  streamRead(the, &thisTCP(the)->stream);
}

void xs_tcp_write(xsMachine* the) {
  TCP* tcp = thisTCP(the);
  if (tcp->connecting || tcp->stream.ended) xsUnknownError("not ready: the socket is not connected");
  streamWrite(the, &tcp->stream);
}

void xs_tcp_get_remoteAddress(xsMachine* the) {
  char text[INET6_ADDRSTRLEN];
  addressToText(&thisTCP(the)->peer, text);
  xsmcSetString(xsResult, text);
}

void xs_tcp_get_remotePort(xsMachine* the) {
  xsmcSetInteger(xsResult, addressPort(&thisTCP(the)->peer));
}

void xs_tcp_get_format(xsMachine* the) {
  xsmcSetString(xsResult, "buffer");
}

void xs_tcp_set_format(xsMachine* the) {
  requireBufferFormat(the, &xsArg(0));
}
