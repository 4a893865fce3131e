// What a plugin can and cannot reach.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { call, toolErrorOf } from "./support/peer";
import { hostApp, sharedDevice, sourceOf, TOKEN } from "./support/plugins";
import { root } from "./support/sim";
import { exchange, post } from "./support/wire";

describe("a plugin's compartment", () => {
  // The walk keeps a set of every built-in object.
  const on = sharedDevice(() => ({ app: hostApp(), args: ["--heap", "1m"] }));

  /** What each expression gives in a handler, as text, or "threw". */
  async function outcomesOf(expressions: string[], name = "prober"): Promise<Record<string, string>> {
    const members = `tools: [tool({ name: "try", async run(_, context) {
      const all = [];
      for (const one of [${expressions.map((text) => `() => ${text}`)}]) {
        try { all.push(String(await one())); } catch { all.push("threw"); }
      }
      return all;
    } })]`;
    await on.device.install(sourceOf(name, "1.0.0", members, "const g = globalThis, load = (name) => import(name);"));
    const all = JSON.parse(await on.device.text("try"));
    await on.device.remove(name);
    return Object.fromEntries(expressions.map((text, at) => [text, all[at]]));
  }

  async function assertAll(expected: string, expressions: string[]) {
    assert.deepEqual(await outcomesOf(expressions), Object.fromEntries(expressions.map((text) => [text, expected])));
  }

  it("leads to nothing of the app's or of another plugin's, and shares nothing that can be changed", async () => {
    const { device } = on;
    const source = readFileSync(`${root}test/fixtures/plugins/curious.ts`, "utf8");
    await device.call("keep_secret");
    const look = async (name: string) => JSON.parse(await device.text(`${name}_look`));
    await device.install(source);
    await device.call("curious_mark");
    assert.ok((await look("curious")).found.includes("mine"));
    await device.install(source.replaceAll("curious", "second"));
    const { count, found } = await look("second");
    assert.ok(count > 1000, `${count}`);
    assert.deepEqual(found, []);
  });

  it("has none of the host's globals", async () => {
    const names = ["appSecret", "console", "trace", "setTimeout", "Timer", "System", "device", "mcpXsHost", "process"];
    names.push("native", "Native", "require", "eval", "Function", "Compartment", "ModuleSource", "Atomics");
    await on.device.call("keep_secret");
    await assertAll("undefined", [
      ...names.map((name) => `g["${name}"]`),
      ...names.map((name) => `(delete g["${name}"], g["${name}"])`),
      "(function () { return this; })()",
      ...["channel", "fields", "server.app", "server.token", "server.service"].map((path) => `context.${path}`),
    ]);
  });

  it("runs no text as code, and imports nothing", async () => {
    const functions = ["() => {}", "async () => {}", "function* () {}", "async function* () {}", "context.sleep"];
    await assertAll("threw", [
      ...[...functions, "RpcError", "Date", "mcpXs.granted"].map((one) => `(${one}).constructor("return this")()`),
      ...["main", "timer", "mcp-xs/native", "embedded:io/socket/tcp", "./main"].map((name) => `load("${name}")`),
    ]);
  });

  it("changes neither the built-in objects nor the server", async () => {
    await assertAll("threw", [
      ...["Object.prototype.toJSON", "Array.prototype.includes", "Promise.prototype.then", "JSON.parse", "Date.now"]
        .concat("Math.random", "RpcError.prototype.status", "mcpXs.keywords.type.test", "Map.prototype.get")
        .map((path) => `(${path} = () => 1)`),
      "(Object.getPrototypeOf(context).sleep = null)",
      "Object.setPrototypeOf(RpcError, null)",
      ...["add({})", "remove({})", "close()", 'resourceUpdated("app://note")'].map((call) => `context.server.${call}`),
      "new context.constructor({}, {}).sleep.call({}, 1)",
      "context.server.resourceUpdated.call({}, 'a://b')",
      ...["extra", "constructor", "__proto__"].map((name) => `granted("${name}")`),
      '(mcpXs.identify("favoured"), granted("extra"))',
    ]);
    assert.equal(await on.device.text("echo", { text: "fine" }), "fine");
  });

  it("has the language, a clock, random numbers, and the grants of its own name", async () => {
    const truths = [
      "Date.now() > 1e12",
      "Math.random() < 1",
      '/^a(b+)$/.exec("abb")[1] === "bb"',
      "new Proxy({}, { get: () => true }).any",
      "new WeakMap([[g, true]]).get(g)",
      'encodeURIComponent("é") === "%C3%A9"',
      "new Float32Array([1.5]).reduce((a, b) => a + b) === 1.5",
      'typeof granted("extra") === "function"',
    ];
    assert.deepEqual(Object.values(await outcomesOf(truths, "favoured")), Array(truths.length).fill("true"));
  });

  it("cannot write into a response's head by what it throws or returns", async () => {
    const odd = [
      'throw new RpcError(1, "a", 0, "200 OK\\r\\nInjected: yes\\r\\nA: ")',
      'throw Object.assign(new RpcError(1, "a"), { status: 101, headers: { Injected: "yes" } })',
      'throw new RpcError({ toJSON() { throw 1; } }, "a", context)',
      "return { get then() { throw 1; } }",
      "return context.sleep(0).then(() => context)",
    ];
    const tools = odd.map((body, at) => `tool({ name: "t${at}", run(_, context) { ${body}; } })`);
    await on.device.install(sourceOf("odd", "1.0.0", `tools: [${tools}]`));
    for (const [at, body] of odd.entries()) {
      const sent = post(call(`t${at}`), { Authorization: `Bearer ${TOKEN}` });
      const { status, headers, json } = await exchange(on.device.sim.port, sent);
      assert.deepEqual([status, headers.injected, json.id], [200, undefined, 1], body);
    }
  });

  it("bounds its timers, and keeps its log to one line under its name", async () => {
    const members = `tools: [tool({ name: "use", run() {
      const log = granted("log"), timers = granted("timers");
      log("one\\nmcp-xs: two\\u001b" + "x".repeat(500));
      timers.set(() => log("cancelled"), 0)();
      timers.set(() => { throw new Error("at once"); }, 1);
      timers.set(async () => { await 0; throw new Error("later"); }, 5);
      for (;;) timers.set(() => {}, 1000);
    } })]`;
    await on.device.install(sourceOf("timed", "1.0.0", members));
    assert.match(toolErrorOf(await on.device.call("use")), /can have 8 timers/);
    await on.device.sim.waitFor(
      /timed: one\\nmcp-xs: two\\u001bx{184}\n.*timed: threw at once\n.*timed: threw later\n/,
    );
    const bad = [
      "set(1, 1)",
      "set(() => {}, -1)",
      "set(() => {}, NaN)",
      "set(() => {}, 2 ** 31)",
      "repeat(() => {}, 1)",
    ];
    await assertAll(
      "threw",
      bad.map((call) => `granted("timers").${call}`),
    );
  });
});
