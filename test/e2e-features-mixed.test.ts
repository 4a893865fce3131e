// Every feature at once, in a seeded order and without waiting for replies.
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import fc from "fast-check";
import { limitsFor } from "../src/limits";
import { accept, ASKABLE, eventually, NEWEST_LEGACY, serving, TASKS } from "./fixtures/features/client";
import type { Client, Pending } from "./fixtures/features/client";
import { http, stdio } from "./fixtures/features/links";
import { MODERN, textOf } from "./support/peer";
import { explaining } from "./support/recovery";
import { times } from "./support/wire";

const STEPS = 300;

async function mix(older: Client, modern: Client, seed: number, heapKb: number): Promise<void> {
  const { maxBodyBytes, maxValues, maxTaskBytes, maxDepth } = limitsFor(heapKb * 1024);
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: STEPS * 5 });
  const below = (limit: number) => numbers.pop()! % limit;
  const text = (bytes = (maxBodyBytes - 480) >> below(5)) => (below(2) ? "x".repeat(bytes) : "😀".repeat(bytes >> 2));
  const members = () => Object.fromEntries(times(Math.max(1, maxValues / 2 - 40) >> below(3), (at) => [`k${at}`, "v"]));
  const deepest = JSON.parse('{"a":'.repeat(maxDepth - 3) + 1 + "}".repeat(maxDepth - 3));
  const pending: Pending[] = [];
  const tasks: string[] = [];
  const questions: string[] = [];
  let requestState: string | undefined;
  const start = (client: Client, method: string, params?: object) => pending.push(client.start(method, params));
  const call = (client: Client, name: string, args?: object, more?: object) =>
    start(client, "tools/call", { name, arguments: args, ...more });
  const answers = () => ({ inputResponses: { name: accept({ name: text() }) } });
  const steps = [
    () => call(modern, "job", { ms: below(400), text: text() }),
    () => call(modern, "job_sized", { ms: below(100), text: "😀".repeat(20), n: below(maxTaskBytes >> 6) }),
    () => call(modern, "job_asking"),
    () => call(older, "measure", { ms: 50 }),
    // Four questions at once take 11 KB, which no limit can fit into the smallest heap.
    () => call(older, heapKb > 16 ? "survey" : "greet"),
    () => call(modern, "echo", { text: text() }),
    () => call(modern, "greet", { extra: members() }),
    () => call(modern, "greet", { text: text() }),
    // The collector recurses through what a waiting call holds.
    () => call(older, "greet", { extra: deepest }),
    () => call(modern, "job", { ms: 300, extra: deepest }),
    () => call(modern, "roll_call", { n: 2 }, answers()),
    () => call(modern, "roll_call", { n: 2 }, { requestState }),
    () => start(modern, "subscriptions/listen", { notifications: { taskIds: tasks.slice(-3) } }),
    () => start(older, "resources/subscribe", { uri: `a://${text(below(300))}` }),
    () => start(modern, "tasks/get", { taskId: tasks.at(-1) ?? "none" }),
    () => start(modern, "tasks/cancel", { taskId: tasks.shift() ?? "none" }),
    () => start(modern, "tasks/update", { taskId: tasks.at(-1) ?? "none", ...answers() }),
    () => start(modern, "tools/list"),
    () => older.line.send({ jsonrpc: "2.0", id: questions.pop() ?? "none", result: accept({ name: text() }) }),
    () => pending.splice(0, 12).forEach(({ cancel }) => cancel()),
  ];
  for (let step = 0; step < (STEPS * heapKb) / 64; step++) {
    steps[below(steps.length)]();
    await delay(3);
    for (const { id, method, result } of [...older.inbox.splice(0), ...modern.inbox.splice(0)]) {
      if (result?.resultType === "task") tasks.push(result.taskId);
      if (method && id) questions.push(id);
      requestState = result?.requestState ?? requestState;
    }
  }
}

const runs = Object.entries({ http, stdio }).flatMap((link) =>
  [64, 32, 16].map((heapKb) => [...link, heapKb] as const),
);

for (const [transport, connect, heapKb] of runs) {
  describe(`a mix of every feature over ${transport} in ${heapKb} KB on XS`, () => {
    const app = `test/fixtures/features/apps/${connect === http ? "pressed" : "eager"}.ts`;
    const bench = serving(connect, { app, args: ["--heap", `${heapKb}k`] });

    it("aborts nothing, and the next call is served", async () => {
      const older = await bench.open(NEWEST_LEGACY, ASKABLE);
      const modern = await bench.open(MODERN, { ...ASKABLE, ...TASKS });
      await explaining(bench.link.sim, async () => {
        await mix(older, modern, Number(process.env.MCP_XS_SEED ?? 1), heapKb);
        bench.closeClients();
        const next = async () => (await bench.open(MODERN)).call("echo", { text: "next" });
        // It may be busy at first. Any other failure is final.
        const unlessBusy = (error: Error) => (error.message.includes('"code":1503') ? false : Promise.reject(error));
        assert.equal(textOf(await eventually(() => next().catch(unlessBusy), "the next call")), "next");
      });
    });
  });
}
