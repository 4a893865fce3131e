// The quick run of the fuzzer, and the worst case with every transport. `npm run fuzz` goes on with more seeds.
import assert from "node:assert/strict";
import { BOARDS } from "../boards/catalog/index";
import other from "../boards/catalog/other";
import { play } from "./fuzz/play";
import { crowded, EVERY_TRANSPORT, fuzz, TARGETS } from "./fuzz/targets";
import { wait } from "./fuzz/traffic";

describe("fuzzing on XS", () => {
  for (const name of Object.keys(TARGETS))
    it(`finds nothing in ${name}`, () => Promise.all([fuzz(name, 1), fuzz(name, 2)]));

  it("has room for the end of an overlong line while 16 KB is nearly full", () => fuzz("serial", 273));
  it("has the stack to cancel a batch's call when its client initializes again", () => fuzz("mqtt", 200));
});

describe("every connection and peer at its costliest message at once", () => {
  for (const heapBytes of new Set([...BOARDS, other].map((board) => board.heapBytes)))
    it(`aborts nothing with every transport in ${heapBytes} bytes`, () =>
      fuzz("crowd", 1, crowded(EVERY_TRANSPORT, heapBytes, 12)));

  it("keeps a server from starting if they could not fit", async () => {
    const start = (serverBytes: number) =>
      play({ name: "server", transports: EVERY_TRANSPORT, serverBytes }, [{ steps: [wait(100)] }]);
    await assert.rejects(start(16 * 1024), /transports need a heap of 24576 bytes, and it has 16384/);
    await start(24576);
  });
});
