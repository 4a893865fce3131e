// Many calls on many connections, in the smallest heap.
import assert from "node:assert/strict";
import { BENCH, echo, mirrorOf, modern, textOf } from "../support/peer";
import { assertRecovered, explaining } from "../support/recovery";
import { startSim } from "../support/sim";
import { post, times, Wire } from "../support/wire";

/** The calls of a connection: some alone, and then many at once, which the device's reads cut anywhere. */
const BURSTS = [1, 1, 1, 7, 40];

export async function soakCalls(connections: number) {
  const sim = await startSim({ app: BENCH, args: ["--heap", "16k"] });
  let calls = 0;
  async function converse(): Promise<void> {
    const wire = await Wire.open(sim.port);
    for (const burst of BURSTS) {
      const sent = times(burst, () => modern(echo(`é${++calls}`.padEnd(calls % 90, "."), calls)));
      wire.send(...sent.map((message) => post(message, mirrorOf(message))));
      for (const { id, params } of sent) {
        const { json } = await wire.response();
        assert.ok(json.id === id && textOf(json) === params.arguments.text);
      }
    }
    wire.close();
  }
  try {
    // What a server sets up on first use is no growth.
    await converse().then(converse);
    const before = await sim.heap();
    calls = 0;
    await explaining(sim, async () => {
      for (let count = 0; count < connections; count++) await converse();
    });
    await assertRecovered(sim, before);
    return { calls, connections, before, after: await sim.heap() };
  } finally {
    await sim.stop();
  }
}
