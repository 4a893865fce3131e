// The parts of a board's start-up that have no I/O.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createCipheriv } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { hostLabel, otherLabel } from "../boards/network/mdns/label";
import { Backoff } from "../src/backoff";
import { root } from "./support/sim";

describe("backoff", () => {
  it("doubles to its limit with jitter, and begins again after a success", () => {
    const backoff = new Backoff(1000, 60_000);
    for (const most of [1000, 2000, 4000, 8000, 16_000, 32_000, 60_000, 60_000]) {
      const ms = backoff.next();
      assert.ok(ms >= most / 2 && ms <= most, `${ms} of ${most}`);
    }
    assert.ok(new Set(Array.from({ length: 20 }, () => backoff.next())).size > 1);
    backoff.reset();
    assert.ok(backoff.next() <= 1000);
  });
});

describe("host labels", () => {
  it("follow the name", () => {
    const names = ["Bob's Greenhouse", "a.b_c", "温室", "--x--"];
    assert.deepEqual(names.map(hostLabel), ["bob-s-greenhouse", "a-b-c", "mcp-xs", "x"]);
    assert.equal(otherLabel("fan", "fan", "02:00:00:a1:b2:c3"), "fan-a1b2c3");
  });

  it("are valid for any name, also after conflicts", () => {
    const names = fc.oneof(fc.string({ maxLength: 90, size: "max" }), fc.string({ unit: "binary" }));
    const property = fc.property(names, (name) => {
      const first = hostLabel(name);
      const second = otherLabel(first, first, "02:00:00:a1:b2:c3");
      for (const label of [first, second, otherLabel(first, second, undefined)]) {
        assert.match(label, /^[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?$/);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});

describe("the ESP32's random stream", () => {
  it("is ChaCha20, as OpenSSL computes it", () => {
    const folder = mkdtempSync(join(tmpdir(), "mcp-xs-chacha-"));
    const source = `#include <stdio.h>
      #include "chacha.h"
      int main(void) {
        uint32_t key[8], block[16];
        while (fread(key, sizeof(key), 1, stdin)) chachaBlock(key, block), fwrite(block, sizeof(block), 1, stdout);
      }`;
    try {
      const program = join(folder, "chacha");
      execFileSync("cc", ["-xc", "-", `-I${root}boards/native`, "-o", program], { input: source });
      for (const key of fc.sample(fc.uint8Array({ minLength: 32, maxLength: 32 }), { seed: 1, numRuns: 4 })) {
        const expected = createCipheriv("chacha20", key, Buffer.alloc(16)).update(Buffer.alloc(64));
        assert.deepEqual(execFileSync(program, { input: key }), expected);
      }
    } finally {
      rmSync(folder, { recursive: true });
    }
  });
});
