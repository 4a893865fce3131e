// SHA-256 (FIPS 180-4), standing in for the Digest class of the SDK's crypt module.
#include <math.h>
#include <stdint.h>
#include <string.h>
#include "xsmc.h"

typedef struct {
  uint32_t hash[8];
  uint8_t block[64];
  uint32_t length;
} Digest;

static uint32_t initial[8], constants[64];

static uint32_t fraction(double root) { return (uint32_t)((root - floor(root)) * 4294967296.0); }

/** The standard defines both tables as the fractions of the roots of the first primes. */
static void makeTables(void) {
  for (int number = 2, found = 0; found < 64; number++) {
    int divisor = 2;
    while (number % divisor) divisor++;
    if (divisor < number) continue;
    if (found < 8) initial[found] = fraction(sqrt(number));
    constants[found++] = fraction(cbrt(number));
  }
}

static uint32_t rotate(uint32_t word, int by) { return word >> by | word << (32 - by); }

static void compress(Digest* digest) {
  uint32_t w[64], v[8];
  for (int t = 0; t < 16; t++) {
    const uint8_t* bytes = digest->block + t * 4;
    w[t] = (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
  }
  for (int t = 16; t < 64; t++) {
    uint32_t x = w[t - 15], y = w[t - 2];
    w[t] = w[t - 16] + (rotate(x, 7) ^ rotate(x, 18) ^ x >> 3) + w[t - 7] + (rotate(y, 17) ^ rotate(y, 19) ^ y >> 10);
  }
  memcpy(v, digest->hash, sizeof(v));
  for (int t = 0; t < 64; t++) {
    uint32_t a = v[0], e = v[4];
    uint32_t t1 = v[7] + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & v[5]) ^ (~e & v[6])) + constants[t] + w[t];
    uint32_t t2 = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & v[1]) ^ (a & v[2]) ^ (v[1] & v[2]));
    for (int i = 7; i > 0; i--) v[i] = v[i - 1];
    v[4] += t1;
    v[0] = t1 + t2;
  }
  for (int i = 0; i < 8; i++) digest->hash[i] += v[i];
}

static void absorb(Digest* digest, uint8_t byte) {
  digest->block[digest->length++ % 64] = byte;
  if (digest->length % 64 == 0) compress(digest);
}

void xs_digest_constructor(xsMachine* the) {
  if (strcmp(xsmcToString(xsArg(0)), "SHA256")) xsUnknownError("the simulator's only digest is SHA256");
  if (!constants[0]) makeTables();
  Digest digest = {0};
  memcpy(digest.hash, initial, sizeof(initial));
  xsmcSetHostChunk(xsThis, &digest, sizeof(digest));
}

void xs_digest_write(xsMachine* the) {
  uint8_t* bytes;
  xsUnsignedValue count;
  xsmcGetBufferReadable(xsArg(0), (void**)&bytes, &count);
  Digest* digest = xsmcGetHostChunk(xsThis);
  while (count--) absorb(digest, *bytes++);
}

void xs_digest_close(xsMachine* the) {
  Digest digest = *(Digest*)xsmcGetHostChunk(xsThis);
  uint64_t bits = (uint64_t)digest.length * 8;
  absorb(&digest, 0x80);
  while (digest.length % 64 != 56) absorb(&digest, 0);
  for (int shift = 56; shift >= 0; shift -= 8) absorb(&digest, (uint8_t)(bits >> shift));
  uint8_t bytes[32];
  for (int i = 0; i < 32; i++) bytes[i] = (uint8_t)(digest.hash[i / 4] >> (24 - i % 4 * 8));
  xsmcSetArrayBuffer(xsResult, bytes, sizeof(bytes));
}
