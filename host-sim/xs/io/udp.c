// embedded:io/socket/udp, after the SDK's lwIP one: IPv4, and a queue of whole datagrams.
// Unlike a board's it heeds `address`, and then tells where it is bound.
#include "socket.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

// One Ethernet frame, since the ESP32's lwIP does not put fragments together, and as many as its radio has buffers for.
enum { kDatagramBytes = 1472, kMaxDatagrams = 12, kMdnsPort = 5353 };

typedef struct {
  Address from;
  int size;
  uint8_t bytes[kDatagramBytes + 1];
} Datagram;

typedef struct {
  Watcher watcher;
  xsSlot object, onReadable;
  int fd, first, count;
  Datagram queue[kMaxDatagrams];
} Udp;

// An open socket is held, so the collector never has one to destroy.
void xs_udp_destructor(void* data) {}

static Udp* thisUdp(xsMachine* the) {
  if (!xsmcGetHostData(xsThis)) xsUnknownError("the socket is closed");
  return xsmcGetHostDataValidate(xsThis, xs_udp_destructor);
}

static int64_t prepare(Watcher* self, struct pollfd fds[2]) {
  Udp* udp = (Udp*)self;
  fds[0] = (struct pollfd){.fd = udp->fd, .events = udp->count < kMaxDatagrams ? POLLIN : 0};
  return LOOP_NEVER;
}

static void wake(Watcher* self, const struct pollfd fds[2], int64_t now) {
  Udp* udp = (Udp*)self;
  for (int room = fds[0].revents ? kMaxDatagrams - udp->count : 0; room > 0; room--) {
    Datagram* next = &udp->queue[(udp->first + udp->count) % kMaxDatagrams];
    socklen_t size = sizeof(Address);
    next->size = recvfrom(udp->fd, next->bytes, sizeof(next->bytes), 0, &next->from.any, &size);
    if (next->size < 0) return;
    if (next->size > kDatagramBytes) continue;
    udp->count++;
    self->pending = true;
  }
}

static void deliver(Watcher* self, xsMachine* the) {
  Udp* udp = (Udp*)self;
  if (udp->count) callBack(the, &udp->onReadable, &udp->object, udp->count);
}

static struct in_addr addressArgument(xsMachine* the, int index) {
  struct in_addr address;
  if (inet_pton(AF_INET, xsmcToString(xsArg(index)), &address) != 1) xsRangeError("invalid IP address");
  return address;
}

void xs_udp_constructor(xsMachine* the) {
  static const WatcherClass kind = {prepare, wake, deliver};
  int port = getOption(the, "port") ? xsmcToInteger(xsResult) : 0;
  if (port < 0 || port > 65535) xsRangeError("invalid port");
  int ttl = getOption(the, "timeToLive") ? xsmcToInteger(xsResult) : 64;
  if (ttl <= 0 || ttl > 255) xsRangeError("invalid timeToLive");
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
  bool placed = getOption(the, "address");
  if (placed && inet_pton(AF_INET, xsmcToString(xsResult), &address.sin_addr) != 1) xsRangeError("invalid IP address");
  socklen_t size = sizeof(address);
  // A desktop has other users of the mDNS port.
  int fd = socket(AF_INET, SOCK_DGRAM, 0), shared = port == kMdnsPort;
  unsigned char multicastTtl = 255;
  if (fd < 0) xsRangeError("no socket");
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &shared, sizeof(shared));
  setsockopt(fd, IPPROTO_IP, IP_TTL, &ttl, sizeof(ttl));
  setsockopt(fd, IPPROTO_IP, IP_MULTICAST_TTL, &multicastTtl, sizeof(multicastTtl));
  if (bind(fd, (struct sockaddr*)&address, size) || getsockname(fd, (struct sockaddr*)&address, &size) ||
      fcntl(fd, F_SETFL, O_NONBLOCK)) {
    close(fd);
    xsUnknownError("bind failed: UDP port %d is in use or not allowed", port);
  }
  Udp* udp = loopAdd(&kind, sizeof(Udp));
  udp->fd = fd;
  attach(the, &xsThis, udp, xs_udp_destructor);
  hold(the, &udp->object, &xsThis);
  if (getOption(the, "target")) xsmcSet(xsThis, xsFindID("target"), xsResult);
  holdOption(the, &udp->onReadable, "onReadable");
  if (!placed) return;
  xsmcSetString(xsResult, inet_ntoa(address.sin_addr));
  xsmcSet(xsThis, xsID("address"), xsResult);
  xsmcSetInteger(xsResult, ntohs(address.sin_port));
  xsmcSet(xsThis, xsID("port"), xsResult);
  xsResult = xsThis;
}

void xs_udp_close(xsMachine* the) {
  if (!xsmcGetHostData(xsThis)) return;
  Udp* udp = thisUdp(the);
  close(udp->fd);
  attach(the, &xsThis, NULL, NULL);
  release(the, &udp->object);
  release(the, &udp->onReadable);
  loopRemove(&udp->watcher);
}

void xs_udp_read(xsMachine* the) {
  Udp* udp = thisUdp(the);
  if (!udp->count) return;
  Datagram* datagram = &udp->queue[udp->first];
  udp->first = (udp->first + 1) % kMaxDatagrams;
  udp->count--;
  char text[INET6_ADDRSTRLEN];
  addressToText(&datagram->from, text);
  xsmcVars(1);
  xsmcSetArrayBuffer(xsResult, datagram->bytes, datagram->size);
  xsmcSetInteger(xsVar(0), addressPort(&datagram->from));
  xsmcSet(xsResult, xsID("port"), xsVar(0));
  xsmcSetString(xsVar(0), text);
  xsmcSet(xsResult, xsID("address"), xsVar(0));
}

void xs_udp_write(xsMachine* the) {
  Udp* udp = thisUdp(the);
  struct sockaddr_in to = {.sin_family = AF_INET, .sin_addr = addressArgument(the, 1)};
  to.sin_port = htons(xsmcToInteger(xsArg(2)));
  void* bytes;
  xsUnsignedValue size;
  xsmcGetBufferReadable(xsArg(0), &bytes, &size);
  if (sendto(udp->fd, bytes, size, 0, (struct sockaddr*)&to, sizeof(to)) < 0) xsUnknownError("UDP send failed");
}

/** As on a board, a failure to join or leave is not told. */
static void setMembership(xsMachine* the, int change) {
  struct ip_mreq request = {.imr_multiaddr = addressArgument(the, 0)};
  setsockopt(thisUdp(the)->fd, IPPROTO_IP, change, &request, sizeof(request));
}

void xs_udp_add(xsMachine* the) {
  setMembership(the, IP_ADD_MEMBERSHIP);
}

void xs_udp_remove(xsMachine* the) {
  setMembership(the, IP_DROP_MEMBERSHIP);
}
