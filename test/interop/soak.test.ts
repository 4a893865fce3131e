// A short soak, and the same traffic and the fuzzer's with the C host under the sanitizers.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { buildXsHost } from "../../cli/xs-build";
import { fuzz, TARGETS } from "../fuzz/targets";
import { soakCalls } from "../soak/calls";
import { soakMixed } from "../soak/mixed";

describe("the soak", () => {
  it("serves every transport at once through faults, and ends with the heap that it began with", () => soakMixed(1, 4));

  describe("under the address and undefined-behaviour sanitizers", () => {
    before(async () => {
      process.env.MCP_XS_HOST_CFLAGS = "-g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all";
      assert.ok(readFileSync(await buildXsHost()).includes("__asan_report"));
    });
    after(() => delete process.env.MCP_XS_HOST_CFLAGS);

    it("takes the fuzzer's cases", async () => {
      for (const [name, target] of Object.entries(TARGETS))
        await fuzz(name, 3, { ...target, count: target.count >> 2 });
    });
    it("takes many connections", () => soakCalls(100));
    it("takes every transport at once", () => soakMixed(2, 2));
  });
});
