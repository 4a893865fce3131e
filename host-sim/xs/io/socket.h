// What the TCP and Listener classes share.
#ifndef MCP_XS_SOCKET_H
#define MCP_XS_SOCKET_H

#include "script.h"

#include <netinet/in.h>

/** The ESP32's limit on TCP connections, accepted or outgoing. */
enum { kMaxConnections = 8 };

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} Address;

/** Those that are open, or wait in a listener. */
extern int connectionCount;

/** Reads the options `address` and `port`, and returns the size of the result. */
socklen_t addressFromOptions(xsMachine* the, Address* address);
/** `text` takes INET6_ADDRSTRLEN bytes. */
void addressToText(const Address* address, char* text);
int addressPort(const Address* address);

/** Makes a blank TCP object the owner of an accepted connection. */
void tcpAdopt(xsMachine* the, xsSlot* object, int fd, const Address* peer);

#endif
