// Every transport at once, with faults. A call may be lost or refused as busy, but no answer may be wrong.
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { isBusy, limitsWith, loadsFor } from "../support/loads";
import { Random } from "../support/mutate";
import { call, echo, textOf } from "../support/peer";
import { assertRecovered, explaining } from "../support/recovery";
import { type Link, startEverything } from "./links";

const PATIENCE_MS = 2000;
/** Until all that the peers left has lapsed. */
const LAPSE_MS = 3000;
const LOSS = /does not answer|Duplicate|dropped the exchange|Busy|stream has closed|Timed out/;

export async function soakMixed(seed: number, seconds: number, heap = 64 * 1024) {
  const { sim, links, stop } = await startEverything(heap, seed);
  const costliest = Object.values(loadsFor(limitsWith(5, heap))).flatMap(({ body, check }) => {
    const message = JSON.parse(`${body}`);
    return Array.isArray(message) ? [] : [{ message, check }];
  });
  const counts = new Map(Object.keys(links).map((name) => [name, { right: 0, busy: 0, lost: 0, faults: 0 }]));
  let lastId = 0;

  function load(random: Random) {
    const text = `é${random.below(1e9)}`.repeat(random.size(40));
    const size = random.size(80);
    return random.pick([
      random.pick(costliest),
      { message: echo(text), check: (reply: any) => assert.equal(textOf(reply), text) },
      { message: call("slow_echo", { text, ms: 2 }), check: (reply: any) => assert.equal(textOf(reply), text) },
      {
        message: call("lines", { size }),
        check: (reply: any) => assert.equal(textOf(reply).split("\n").length, size + 1),
      },
    ]);
  }

  async function attempt(work: () => unknown): Promise<any> {
    let timer;
    const patience = new Promise((resolve) => (timer = setTimeout(resolve, PATIENCE_MS)));
    return Promise.race([work(), patience])
      .catch(() => {})
      .finally(() => clearTimeout(timer));
  }

  async function work(name: string, link: Link, random: Random, end: number): Promise<void> {
    const count = counts.get(name)!;
    while (Date.now() < end && sim.child.exitCode === null) {
      if (random.chance(0.15)) await attempt(() => (count.faults++, link.fault(random)));
      const { message, check } = load(random);
      const reply = await attempt(() => link.ask({ ...message, id: ++lastId }));
      if (reply?.result) {
        check(reply);
        count.right++;
      } else {
        if (reply) assert.match(reply.error.message, LOSS);
        count[reply && isBusy(reply) ? "busy" : "lost"]++;
        await delay(random.size(100));
      }
    }
  }

  async function round(first: number, ms: number): Promise<void> {
    const end = Date.now() + ms;
    await Promise.all(Object.entries(links).map(([name, link], at) => work(name, link, new Random(first + at), end)));
    for (const [name, link] of Object.entries(links)) {
      for (let tries = 0; !(await attempt(() => link.ask(echo("a", ++lastId))))?.result; await delay(250))
        assert.ok(tries++ < 40 && sim.child.exitCode === null, `${name} is no longer served`);
    }
    await delay(LAPSE_MS);
  }

  try {
    let before;
    await explaining(sim, async () => {
      // What a server sets up on first use is no growth.
      await round(seed * 100, 2000);
      before = await sim.heap();
      await round(seed * 100 + 50, seconds * 1000);
      await assertRecovered(sim, before);
    });
    for (const [name, { right }] of counts) assert.ok(right > 0, `nothing was answered over ${name}`);
    return { counts: Object.fromEntries(counts), before, after: await sim.heap(), log: sim.stderr() };
  } finally {
    await stop();
  }
}
