#include "socket.h"

#include <arpa/inet.h>
#include <string.h>

socklen_t addressFromOptions(xsMachine* the, Address* address) {
  int port = getOption(the, "port") ? xsmcToInteger(xsResult) : 0;
  if (port < 0 || port > 65535) xsRangeError("invalid port");
  const char* text = getOption(the, "address") ? xsmcToString(xsResult) : "0.0.0.0";
  memset(address, 0, sizeof(*address));
  if (inet_pton(AF_INET, text, &address->v4.sin_addr) == 1) {
    address->v4.sin_family = AF_INET;
    address->v4.sin_port = htons(port);
    return sizeof(address->v4);
  }
  if (inet_pton(AF_INET6, text, &address->v6.sin6_addr) != 1) xsUnknownError("invalid address");
  address->v6.sin6_family = AF_INET6;
  address->v6.sin6_port = htons(port);
  return sizeof(address->v6);
}

void addressToText(const Address* address, char* text) {
  const struct in6_addr* v6 = &address->v6.sin6_addr;
  if (address->any.sa_family == AF_INET) inet_ntop(AF_INET, &address->v4.sin_addr, text, INET6_ADDRSTRLEN);
  else if (IN6_IS_ADDR_V4MAPPED(v6)) inet_ntop(AF_INET, v6->s6_addr + 12, text, INET6_ADDRSTRLEN);
  else inet_ntop(AF_INET6, v6, text, INET6_ADDRSTRLEN);
}

int addressPort(const Address* address) {
  return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}
