// Replacing a plugin on a running device.
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { eventually } from "./fixtures/features/client";
import { assertError, toolErrorOf } from "./support/peer";
import { pack, sharedDevice, sourceOf, versioned } from "./support/plugins";

const GRANTS = 'const log = granted("log"), timers = granted("timers");';

describe("swapping a plugin", () => {
  const on = sharedDevice();
  const printed = (name: string) => [...on.device.sim.stderr().matchAll(new RegExp(`plugin ${name}: (.*)`, "g"))];

  it("serves its tools, resources, templates, prompts and completions, until it is removed", async () => {
    const { device } = on;
    const members = `
      tools: [tool({
        name: "twice",
        inputSchema: { type: "object", properties: { word: { type: "string", pattern: "^[a-z]+$" } },
          required: ["word"] },
        outputSchema: { type: "object", properties: { words: { type: "array", maxItems: 2 } } },
        run({ word }) {
          if (word === "refuse") throw new RpcError(4321, "Refused");
          return { words: word === "many" ? [1, 2, 3] : [word, "é😀" + 2n ** 70n] };
        },
      })],
      resources: [
        resource({ uri: "p://one", name: "one", read: (context) => context.caller }),
        resourceTemplate({ uriTemplate: "p://n/{n}", name: "n", complete: { n: (typed) => [typed + "!"] },
          read: ({ n }) => n }),
      ],
      prompts: [prompt({ name: "ask", arguments: [{ name: "what" }], get: ({ what }) => what + "?" })]`;
    const { serves } = await device.install(sourceOf("whole", "1.0.0", members));
    assert.deepEqual(serves, ["twice", "p://one", "p://n/{n}", "ask"]);
    assert.equal(await device.text("twice", { word: "a" }), `{"words":["a","é😀${2n ** 70n}"]}`);
    assert.match(toolErrorOf(await device.call("twice", { word: "A" })), /Invalid arguments: .*must match/);
    assert.match(toolErrorOf(await device.call("twice", { word: "many" })), /cannot be sent/);
    assertError(await device.call("twice", { word: "refuse" }), 4321);
    const read = async (uri: string) => (await device.ask("resources/read", { uri })).result?.contents[0].text;
    assert.deepEqual([await read("p://one"), await read("p://n/7")], ["owner", "7"]);
    const got = await device.ask("prompts/get", { name: "ask", arguments: { what: "Why" } });
    assert.equal(got.result.messages[0].content.text, "Why?");
    const asked = { ref: { type: "ref/resource", uri: "p://n/{n}" }, argument: { name: "n", value: "4" } };
    assert.deepEqual((await device.ask("completion/complete", asked)).result.completion.values, ["4!"]);
    await device.remove("whole");
    assert.deepEqual(await device.tools(), ["echo", "keep_secret"]);
    assert.deepEqual([await read("p://one"), await read("p://n/7")], [undefined, undefined]);
  });

  it("finishes a call on the old version, and stops that only then", async () => {
    const { device } = on;
    const version = (number: number) =>
      sourceOf(
        "hooks",
        `${number}.0.0`,
        `tools: [tool({ name: "slow", async run({ ms }, context) {
           log("call ${number}"); await context.sleep(ms); log("end ${number}"); return "${number}";
         }, inputSchema: { type: "object", properties: { ms: { type: "integer" } } } })],
         async start() { await new Promise((done) => timers.set(done, 20)); log("start ${number}"); },
         stop() { log("stop ${number}"); throw new Error("rude"); }`,
        GRANTS,
      );
    const second = await pack(version(2));
    await device.install(version(1));
    const slow = device.text("slow", { ms: 1200 });
    await device.sim.waitFor(/call 1/);
    await device.install(second);
    assert.equal(await device.text("slow", { ms: 0 }), "2");
    assert.equal(await slow, "1");
    await device.sim.waitFor(/threw rude/);
    assert.deepEqual(
      printed("hooks").map(([, line]) => line),
      ["start 1", "call 1", "start 2", "call 2", "end 2", "end 1", "stop 1", "threw rude"],
    );
  });

  it("keeps the old version after each kind of failure, and says why", async () => {
    const { device } = on;
    await device.install(versioned("steady", "1.0.0"));
    await device.install(versioned("other", "1.0.0"));
    const failing = (members: string, top = "") => sourceOf("steady", "2.0.0", members, top);
    const tool = (name: string) => failing(`tools: [tool({ name: "${name}", run: () => "" })]`);
    const resource = (uri: string) => failing(`resources: [resource({ uri: "${uri}", name: "r", read: () => "" })]`);
    const failures: [string, RegExp][] = [
      [failing("", 'if (!globalThis.process) throw new Error("at the top");'), /at the top/],
      [failing("", 'granted("extra");'), /does not grant it "extra"/],
      [failing('start() { timers.repeat(() => log("ghost"), 10); throw new Error("no go"); }', GRANTS), /no go/],
      [failing("async start() { await 0; throw Object.create(null); }"), /Unknown error/],
      [tool("echo"), /"echo" is already taken/],
      [tool("spare"), /"spare" is already taken/],
      [tool("other"), /"other" is already taken/],
      [resource("app://note"), /already taken/],
      [resource("app://days/monday"), /already taken/],
      [failing('prompts: [prompt({ name: "hello", get: () => "" })]'), /"hello" is already taken/],
    ];
    for (const [source, reason] of failures) {
      assertError(await device.push(source), 2205, reason);
      assert.equal(await device.text("steady"), "1.0.0");
    }
    assertError(await device.push(await pack(versioned("other", "1.0.0"), { name: "steady" })), 2205, /not the plugin/);
    assert.deepEqual(await device.states(), ["other 1.0.0 running", "steady 1.0.0 running"]);
    assert.deepEqual(printed("steady"), []);
  });

  it("gives up on a start that never ends, and serves the old version meanwhile", async () => {
    const { device } = on;
    await device.install(versioned("stuck", "1.0.0"));
    const pushed = device.push(versioned("stuck", "2.0.0", 'start: () => new Promise(() => log("waits"))', GRANTS));
    await device.sim.waitFor(/stuck: waits/);
    assert.equal(await device.text("stuck"), "1.0.0");
    assertError(await device.ask("plugins/remove", { name: "stuck" }), 1503);
    assertError(await pushed, 2205, /did not end within 5000 ms/);
    assert.equal(await device.text("stuck"), "1.0.0");
  });

  it("leaves nothing of a removed plugin running", async () => {
    const { device } = on;
    const members = `start() { timers.repeat(() => log("tick"), 10); },
      tools: [tool({ name: "linger", run(_, context) {
        (async () => { for (;;) { await context.sleep(10); log("loop"); } })();
      } })]`;
    await device.install(sourceOf("ghost", "1.0.0", `${members}, stop() { log("stop"); }`, GRANTS));
    await device.call("linger");
    await device.sim.waitFor(/ghost: tick[^]*ghost: loop/);
    await device.remove("ghost");
    await device.sim.waitFor(/ghost: stop/);
    await delay(100);
    assert.equal(printed("ghost").at(-1)![1], "stop");
  });

  it("loses no call in 200 swaps, and ends with the heap and the names that it began with", async () => {
    const { device } = on;
    const sources = ["a", "b"].map((mark) =>
      sourceOf(
        "churn",
        "1.0.0",
        `tools: [
          tool({ name: "now", run: () => "${mark}" }),
          tool({ name: "soon", async run(_, context) { await context.sleep(3); return "${mark}"; } }),
        ], start() { timers.repeat(() => {}, 50); }`,
        GRANTS,
      ),
    );
    const seen = new Map<string, number>();
    async function swap(count: number) {
      let isOver = false;
      const callers = ["now", "soon"].map(async (name) => {
        while (!isOver) {
          const answer = `${name} ${await device.text(name)}`;
          seen.set(answer, (seen.get(answer) ?? 0) + 1);
        }
      });
      const swaps = async () => {
        for (let at = 1; at <= count; at++) await device.install(sources[at % 2]);
      };
      await Promise.all([swaps().finally(() => (isOver = true)), ...callers]);
      await delay(100);
      await device.text("now");
    }
    await device.install(sources[0]);
    await swap(10);
    const before = await device.sim.heap();
    await swap(200);
    // What the connections keep varies by 200 bytes. One slot lost in each swap would be 3,200.
    const isBack = async () => (await device.sim.heap()).used <= before.used + 400;
    await eventually(isBack, `the heap to be back at ${before.used}`);
    assert.equal((await device.sim.heap()).keys, before.keys);
    assert.deepEqual([...seen.keys()].sort(), ["now a", "now b", "soon a", "soon b"]);
  });
});
