// Random bytes on the ESP32 family. The chip's generator has true noise only while the radio is on, or while it has
// the ADC to itself. So a key is taken from the ADC's noise at start-up, and its stream is mixed into all later bytes.
#include "xsmc.h"

#include "bootloader_random.h"
#include "esp_random.h"

#include "chacha.h"

static uint32_t key[8];
static uint8_t seeded;

void xs_random_seed(xsMachine* the) {
  if (seeded) return;
  seeded = 1;
  bootloader_random_enable();
  esp_fill_random(key, sizeof(key));
  bootloader_random_disable();
}

void xs_random_bytes(xsMachine* the) {
  int count = xsmcToInteger(xsArg(0));
  if (count < 0) xsRangeError("invalid count");
  uint8_t* bytes = xsmcSetArrayBuffer(xsResult, NULL, count);
  if (count) esp_fill_random(bytes, count);
  uint32_t block[16];
  for (int at = 0; at < count; at++) {
    // Half of a block is given out, and the other half is the next key.
    if (at % sizeof(key) == 0) {
      chachaBlock(key, block);
      memcpy(key, block + 8, sizeof(key));
    }
    bytes[at] ^= ((uint8_t*)block)[at % sizeof(key)];
  }
}
