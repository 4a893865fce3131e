// The ChaCha20 block function (RFC 8439), with a counter and a nonce of zero: each key is used for one block.
#include <stdint.h>
#include <string.h>

static uint32_t rotate(uint32_t word, int bits) {
  return word << bits | word >> (32 - bits);
}

static void quarterRound(uint32_t* x, int a, int b, int c, int d) {
  x[a] += x[b], x[d] = rotate(x[d] ^ x[a], 16);
  x[c] += x[d], x[b] = rotate(x[b] ^ x[c], 12);
  x[a] += x[b], x[d] = rotate(x[d] ^ x[a], 8);
  x[c] += x[d], x[b] = rotate(x[b] ^ x[c], 7);
}

static void chachaBlock(const uint32_t key[8], uint32_t block[16]) {
  uint32_t start[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
  memcpy(start + 4, key, 32);
  memcpy(block, start, sizeof(start));
  for (int round = 0; round < 10; round++) {
    for (int i = 0; i < 4; i++) quarterRound(block, i, 4 + i, 8 + i, 12 + i);
    for (int i = 0; i < 4; i++) quarterRound(block, i, 4 + (i + 1) % 4, 8 + (i + 2) % 4, 12 + (i + 3) % 4);
  }
  for (int i = 0; i < 16; i++) block[i] += start[i];
}
