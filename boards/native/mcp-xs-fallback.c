// The console of a debug build, where the debugger has the port, and of a chip that is no ESP32: it is traced.
#include "xsmc.h"

#include <string.h>

#if defined(mxDebug) || !ESP32

void xs_console_write(xsMachine* the) {
  void* bytes;
  xsUnsignedValue count;
  xsmcGetBufferReadable(xsArg(0), &bytes, &count);
  xsmcSetStringBuffer(xsResult, NULL, count);
  // Making the string may have moved the bytes.
  xsmcGetBufferReadable(xsArg(0), &bytes, &count);
  char* text = xsmcToString(xsResult);
  memcpy(text, bytes, count);
  text[count] = 0;
  xsTrace(text);
}

void xs_console_open(xsMachine* the) {
  xsUnknownError("only a release build for an ESP32 can serve on the console. Give serial() a uart.");
}

void xs_console_read(xsMachine* the) {}

#endif

#if !ESP32

// The app defines xs_random_bytes, and prepares its source.
void xs_random_seed(xsMachine* the) {}

#endif
