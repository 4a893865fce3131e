import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import type { Heap, Running } from "./sim";

/** Less than one connection or call takes. A field that is first set under load keeps its slot, and so do timers. */
const SLACK_BYTES = 512;

/** Asserts that the process is the same, and that its heap and its property names come back to where they were. */
export async function assertRecovered(sim: Running, before: Heap): Promise<void> {
  let after = await sim.heap();
  for (let tries = 0; tries < 200 && after.used > before.used + SLACK_BYTES; tries++)
    after = await delay(25).then(sim.heap);
  assert.ok(after.used <= before.used + SLACK_BYTES, `the heap went from ${before.used} to ${after.used} bytes`);
  assert.deepEqual([after.keys, after.pid], [before.keys, before.pid]);
}

/** Puts the server's last words into a failure, since an abort shows to a client only as a closed connection. */
export async function explaining(sim: Running, work: () => Promise<unknown>): Promise<void> {
  try {
    await work();
  } catch (cause) {
    await Promise.race([sim.exited, delay(300)]);
    throw sim.stderr().includes("XS abort")
      ? new Error(sim.stderr().replace(/^[^]*XS abort/, "XS abort"), { cause })
      : cause;
  }
}
