// A board's console. It is standard error until it is opened as a port, and then standard input and output.
#include "script.h"

#include <errno.h>
#include <unistd.h>

static int output = STDERR_FILENO;

void xs_console_open(xsMachine* the) {
  if (xsmcToInteger(xsArg(0)) <= 0) xsRangeError("the baud rate must be above 0.");
  output = STDOUT_FILENO;
}

void xs_console_write(xsMachine* the) {
  void* bytes;
  xsUnsignedValue size;
  xsmcGetBufferReadable(xsArg(0), &bytes, &size);
  for (xsUnsignedValue at = 0; at < size;) {
    struct pollfd room = {.fd = output, .events = POLLOUT};
    poll(&room, 1, -1);
    ssize_t count = write(output, (char*)bytes + at, size - at);
    if (count >= 0) at += count;
    else if (errno != EINTR && errno != EAGAIN) return;
  }
}

void xs_console_read(xsMachine* the) {
  uint8_t bytes[256];
  int most = xsmcToInteger(xsArg(0));
  if (most < 1 || most > (int)sizeof(bytes)) xsRangeError("invalid count");
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  ssize_t count = poll(&input, 1, 0) > 0 ? read(STDIN_FILENO, bytes, most) : 0;
  if (count > 0) xsmcSetArrayBuffer(xsResult, bytes, count);
}
