// A plugin that is too large is refused, and never aborts the machine while it loads.
import assert from "node:assert/strict";
import { signPackage } from "../cli/plugins/signing";
import { assertError } from "./support/peer";
import { Device, keyOf, pack, sharedDevice, sourceOf, versioned } from "./support/plugins";
import { times } from "./support/wire";

const NO_ROOM = 2203;
const BUSY = 1503;

const many = (count: number, make: string) => `Array.from({ length: ${count} }, (_, at) => ${make})`;
const tool = (members: string) => `tool({ name: "t" + at, run: () => at, ${members} })`;
const choices = (count: number) => times(count, (at) => `{ type: "integer", minimum: ${at} }`);

/** The members of a plugin of each shape, with sizes from one that fits to one that cannot. */
const SHAPES: Record<string, [(size: number) => string, number[]]> = {
  "many tools": [(size) => `tools: ${many(size, tool(""))}`, [8, 20, 24, 28, 50, 2000]],
  "many templates": [
    (size) =>
      `resources: ${many(size, 'resourceTemplate({ uriTemplate: "r" + at + "://{a}/{b}", name: "r", read() {} })')}`,
    [4, 14, 22, 30, 40, 500],
  ],
  "a long description": [
    (size) => `tools: ${many(1, tool(`description: "${"d".repeat(size)}"`))}`,
    [2000, 4500, 6000, 7000, 13_000],
  ],
  "a description that many share": [
    (size) => `tools: ${many(size, tool('description: "d".repeat(3000)'))}`,
    [1, 3, 4, 40],
  ],
  "a wide schema": [
    (size) =>
      `tools: ${many(1, tool(`inputSchema: { type: "object", properties: { a: { anyOf: [${choices(size)}] } } }`))}`,
    [8, 25, 35, 45, 60, 90],
  ],
  "much code": [
    (size) =>
      `tools: ${many(1, tool(""))}, start() { globalThis.all = [${times(size, (at) => `(a) => a * ${at} + 1`)}]; }`,
    [30, 80, 120, 250, 600],
  ],
};

describe("the plugins' share of the heap", () => {
  const on = sharedDevice();
  const sleeper = 'tools: [tool({ name: "sleep", async run(_, context) { await context.sleep(15); return ""; } })]';

  for (const [shape, [members, sizes]] of Object.entries(SHAPES)) {
    it(`takes or refuses a plugin with ${shape}, under load`, async () => {
      const { device } = on;
      await device.install(sourceOf("sleeper", "1.0.0", sleeper));
      const packages = [];
      for (const size of sizes) packages.push(await pack(sourceOf("large", "1.0.0", members(size))));
      let isOver = false;
      const callers = ["sleep", "sleep", "sleep", "echo"].map(async (name) => {
        while (!isOver) {
          const reply = await device.call(name, { text: "x".repeat(name === "echo" ? 3000 : 300) });
          assert.ok(reply.result || reply.error.code === BUSY, JSON.stringify(reply));
        }
      });
      const outcomes: unknown[] = [];
      async function pushAll(all: typeof packages) {
        for (const one of all) {
          let reply = await device.push(one);
          for (let tries = 0; reply.error?.code === BUSY && tries < 50; tries++) reply = await device.push(one);
          outcomes.push(reply.error?.code ?? "loaded");
          assert.doesNotMatch(reply.error?.message ?? "", /requests hold/);
          if (reply.result) await device.remove("large");
        }
      }
      await Promise.all([pushAll(packages).finally(() => (isOver = true)), ...callers]);
      assert.deepEqual([...new Set(outcomes)], ["loaded", NO_ROOM]);
    });
  }

  it("refuses a plugin that takes too much as it starts, and has its room again", async () => {
    const { device } = on;
    const free = async () => (await device.ask("plugins/list")).result.freeHeapBytes;
    const greedy = versioned("greedy", "1.0.0", "start() { globalThis.all = new ArrayBuffer(25000); }");
    const before = await free();
    assertError(await device.push(greedy), NO_ROOM, /it takes \d+ bytes of the heap.*heapBytes/);
    assert.ok((await free()) > before - 200);
  });

  it("refuses a plugin whose names would pass their budget, and counts a name once", async () => {
    const device = await Device.start();
    try {
      const named = (round: number) =>
        versioned("namer", "1.0.0", `start: () => void [{ ${times(50, (at) => `name_${round}_${at}: 0`)} }].pop()`);
      let round = 0;
      let reply;
      do reply = await device.push(named(round));
      while (reply.result && ++round < 10);
      assertError(reply, NO_ROOM, /property names .* A restart frees/);
      assert.equal(round, 3);
      const { keys } = await device.sim.heap();
      assertError(await device.push(named(9)), NO_ROOM);
      await device.install(named(0));
      assert.equal((await device.sim.heap()).keys, keys);
    } finally {
      await device.stop();
    }
  });

  it("remembers 24 of the longest names beside a full share, and refuses another", async () => {
    const device = await Device.start();
    try {
      const version = "65535.65535.65535";
      const nameOf = (at: number) => `${at}`.padStart(32, "n");
      // One compilation serves for all, since the names are of one length.
      const { code, manifest } = await pack(sourceOf(nameOf(0), version));
      const renamed = (at: number) =>
        signPackage(
          { ...manifest, name: nameOf(at) },
          Buffer.from(code.toString("latin1").replaceAll(nameOf(0), nameOf(at)), "latin1"),
          keyOf(),
        );
      await device.install(versioned("ballast", "1.0.0", "start() { globalThis.all = new ArrayBuffer(12000); }"));
      await device.install(sourceOf("sleeper", "1.0.0", sleeper));
      let isOver = false;
      const callers = times(4, async () => {
        while (!isOver) await device.call("sleep", { text: "x".repeat(1000) });
      });
      const fill = async () => {
        for (let at = 0; at < 22; at++) {
          await device.install(renamed(at));
          await device.remove(nameOf(at));
        }
      };
      await Promise.all([fill().finally(() => (isOver = true)), ...callers]);
      assertError(await device.push(renamed(22)), NO_ROOM, /has had 24 plugins/);
      await device.install(renamed(3));
    } finally {
      await device.stop();
    }
  });
});
