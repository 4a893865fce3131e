// Random bytes and the log.
#include "script.h"

#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

void xs_random_bytes(xsMachine* the) {
  enum { kMostAtOnce = 256 };  // getentropy's limit
  int count = xsmcToInteger(xsArg(0));
  if (count < 0) xsRangeError("invalid count");
  uint8_t* bytes = xsmcSetArrayBuffer(xsResult, NULL, count);
  for (int at = 0; at < count; at += kMostAtOnce) {
    if (getentropy(bytes + at, count - at < kMostAtOnce ? count - at : kMostAtOnce)) xsUnknownError("no random bytes");
  }
}

void xs_trace(xsMachine* the) {
  for (int i = 0; i < xsmcArgc; i++) fputs(xsmcToString(xsArg(i)), stderr);
}

// The desktop's source needs no seed.
void xs_random_seed(xsMachine* the) {}
