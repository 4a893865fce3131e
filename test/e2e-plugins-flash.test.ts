// Plugins across reboots, losses of power and crashes, on simulated flash.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { scratch } from "./support/cli";
import { assertError } from "./support/peer";
import { Device, hostApp, pack, versioned } from "./support/plugins";
import { run, simCommand } from "./support/sim";

const BLOCK = 4096;
const ABORTED = 70;
const TIMERS = 'const timers = granted("timers");';

describe("plugins in flash", () => {
  const space = scratch();
  const boot = async (env = {}, file = "flash", app = hostApp()) =>
    space.keep(await Device.start({ app, args: ["--flash", space.path(file)], env }));

  async function imageWith(...sources: string[]): Promise<Buffer> {
    const device = await boot();
    for (const source of sources) await device.install(source);
    await device.stop();
    return readFileSync(space.path("flash"));
  }

  const [first, second, beside] = [versioned("a", "1.0.0"), versioned("a", "2.0.0"), versioned("b", "1.0.0")];
  const changes: [string, string[], (device: Device) => Promise<unknown>, string[], string[]][] = [
    ["an install", [], (device) => device.install(first), [], ["a 1.0.0"]],
    [
      "a replacement",
      [first, beside],
      (device) => device.install(second),
      ["a 1.0.0", "b 1.0.0"],
      ["a 2.0.0", "b 1.0.0"],
    ],
    ["a removal", [first, beside], (device) => device.remove("a"), ["a 1.0.0", "b 1.0.0"], ["b 1.0.0"]],
  ];
  for (const [title, stored, change, before, after] of changes) {
    it(`are whole when the power fails at any write of ${title}`, async () => {
      const image = stored.length ? await imageWith(...stored) : Buffer.alloc(0);
      /** Whether the change came to its end before that write. */
      async function cutAt(write: number): Promise<boolean> {
        const file = `cut-${write}`;
        space.write(file, image);
        const cut = await boot({ MCP_XS_POWER_CUT: `${write}` }, file);
        await cut.list();
        const isDone = await change(cut).then(
          () => true,
          (error) => (assert.match(error.message, /hang up|ECONNRESET/), false),
        );
        await cut.stop();
        const device = await boot({}, file);
        const served = (await device.list()).map(async ({ name }) => `${name} ${await device.text(name)}`);
        assert.deepEqual((await Promise.all(served)).sort(), isDone ? after : before, `write ${write}`);
        await device.install(second);
        assert.equal(await device.text("a"), "2.0.0");
        await device.stop();
        return isDone;
      }
      let write = 1;
      while (write < 20 && !(await Promise.all([cutAt(write), cutAt(write + 1)])).includes(true)) write += 2;
      assert.ok(write >= 3 && write < 20, `${write}`);
    });
  }

  const crashes = {
    "as it starts": ["for (const all = []; ; ) all.push([]);", "memory full"],
    "from a timer": ["timers.set(function deep() { deep(), deep(); }, 200);", "stack overflow"],
    "by a rejection that nobody handles": ["timers.set(() => void Promise.reject(1), 200);", "unhandled rejection"],
    "by looping as it starts": ["for (;;);", "watchdog"],
  };
  for (const [how, [crash, abort]] of Object.entries(crashes)) {
    it(`disables a plugin that aborts the machine ${how}, and no other`, async () => {
      const busy = versioned("busy", "1.0.0", "start() { timers.repeat(() => {}, 10); }", TIMERS);
      await imageWith(
        versioned("crasher", "1.0.0", `start({ name }) { if (name === "doomed") ${crash} }`, TIMERS),
        busy,
      );
      const app = hostApp(abort === "watchdog" ? { options: "watchdogMs: 400" } : {});
      const options = { app, args: ["--flash", space.path("flash"), "--name", "doomed"] };
      const doomed = space.keep(run(simCommand({ ...options, args: [...options.args, "--port", "0"] })));
      assert.equal(await doomed.exited, ABORTED);
      assert.ok(doomed.stderr().includes(abort), doomed.stderr());
      const next = space.keep(await Device.start(options));
      assert.deepEqual(await next.states(), ["busy 1.0.0 running", "crasher 1.0.0 disabled"]);
      await next.install(versioned("crasher", "1.0.1"));
      assert.deepEqual(await next.states(), ["busy 1.0.0 running", "crasher 1.0.1 running"]);
    });
  }

  it("lets a plugin work for longer than watchdogMs, if it yields", async () => {
    const work = "for (const end = Date.now() + 20; Date.now() < end; );";
    const run = `async run(_, context) { for (let n = 60; n--; await context.sleep(1)) ${work} return "done"; }`;
    const device = await boot({}, "flash", hostApp({ options: "watchdogMs: 400" }));
    await device.install(versioned("worker", "1.0.0").replace('run: () => "1.0.0"', run));
    assert.equal(await device.text("worker"), "done");
  });

  it("blames the plugin that a sleep wakes, and keeps the old version when a push crashes", async () => {
    const run = "async run(_, context) { await context.sleep(60); for (const all = []; ; ) all.push([]); }";
    const sleeper = versioned("sleeper", "1.0.0").replace('run: () => "1.0.0"', run);
    const busy = versioned("busy", "1.0.0", "start() { timers.repeat(() => {}, 10); }", TIMERS);
    const device = await boot();
    for (const source of [sleeper, busy]) await device.install(source);
    await assert.rejects(device.call("sleeper"));
    assert.equal(await device.sim.exited, ABORTED);
    const next = await boot();
    assert.deepEqual(await next.states(), ["busy 1.0.0 running", "sleeper 1.0.0 disabled"]);
    await assert.rejects(next.push(versioned("busy", "2.0.0", "start() { for (const all = []; ; ) all.push([]); }")));
    assert.equal(await next.sim.exited, ABORTED);
    assert.deepEqual(await (await boot()).states(), ["busy 1.0.0 running", "sleeper 1.0.0 disabled"]);
  });

  it("disables none after a loss of power, and still refuses an older version", async () => {
    const old = await pack(first);
    const device = await boot();
    await device.install(versioned("a", "2.0.0", "start() { timers.repeat(() => {}, 10); }", TIMERS));
    process.kill((await device.sim.heap()).pid, "SIGKILL");
    await device.sim.exited;
    const next = await boot();
    assert.deepEqual(await next.states(), ["a 2.0.0 running"]);
    assertError(await next.push(old), 2204);
  });

  it("loads none that has decayed, and takes a push over garbage", async () => {
    const image = await imageWith(first, beside);
    image[image.indexOf("\n", image.indexOf("\n", 2 * BLOCK) + 1) + 40] ^= 0x80;
    writeFileSync(space.path("flash"), image);
    const device = await boot();
    assert.deepEqual(await device.states(), ["a 1.0.0 failed", "b 1.0.0 running"]);
    assert.match(device.sim.stderr(), /plugin a is not loaded: its code is not what was signed/);

    const garbage = Buffer.from(image.map((_, at) => Math.imul(at, 2654435761) >>> 24));
    garbage.write("MXPI\0\0\0\x40", 0, "latin1");
    space.write("garbage", garbage);
    const other = await boot({}, "garbage");
    assert.deepEqual(await other.states(), []);
    await other.install(first);
  });

  it("leaves a store of a later format as it is", async () => {
    const image = await imageWith(first);
    const text = Buffer.from('[2,{"any":"thing"}]');
    const length = Buffer.from([0, 0, 0, text.length]);
    image.set(Buffer.concat([Buffer.from("MXPI"), length, createHash("sha256").update(text).digest(), text]));
    writeFileSync(space.path("flash"), image);
    const device = await boot();
    await device.sim.waitFor(/stored by a later mcp-xs/);
    assertError(await device.push(second), 2206);
    assertError(await device.ask("plugins/remove", { name: "a" }), 2206);
    assert.equal(await device.text("echo", { text: "serves" }), "serves");
    await device.stop();
    assert.ok(readFileSync(space.path("flash")).subarray(0, -4).equals(image.subarray(0, -4)));
  });
});
