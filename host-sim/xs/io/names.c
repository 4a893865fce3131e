// Host names, by the system's resolver. Unlike a board's, it blocks until it has the answer.
#include "script.h"
#include "socket.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <string.h>

void xs_look_up(xsMachine* the) {
  struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *all;
  if (getaddrinfo(xsmcToString(xsArg(0)), NULL, &hints, &all)) return;
  // A board asks for IPv4 addresses.
  struct addrinfo* chosen = all;
  while (chosen && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (!chosen) chosen = all;
  Address address;
  memcpy(&address, chosen->ai_addr, chosen->ai_addrlen);
  freeaddrinfo(all);
  char text[INET6_ADDRSTRLEN];
  addressToText(&address, text);
  xsmcSetString(xsResult, text);
}
