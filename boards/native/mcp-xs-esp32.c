// mcp-xs/native on the ESP32 family.
#include "xsmc.h"

#include "esp_random.h"

// The generator draws on radio noise, so its bytes are fit for keys while Wi-Fi is on.
void xs_random_bytes(xsMachine* the) {
  int count = xsmcToInteger(xsArg(0));
  if (count < 0) xsRangeError("invalid count");
  esp_fill_random(xsmcSetArrayBuffer(xsResult, NULL, count), count);
}
