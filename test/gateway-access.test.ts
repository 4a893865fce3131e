// The gateway in front of devices with the access layers, for clients that know nothing of them.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { startBroker, startMqttSim } from "./support/broker";
import { openCable, scratch } from "./support/cli";
import { startCoapSim } from "./support/coap";
import { connect, type Connected, MODERN_META, startGateway, textOf, until } from "./support/gateway";
import { root, startSim, startStdio } from "./support/sim";

const OWNER = "owner-0123456789abcdef";
const ENV = { MCP_XS_TOKEN_PUMP: OWNER, MCP_XS_TOKENS_HOME: `pump=${OWNER}` };
const KEY = "mcp-xs/idempotencyKey";
const device = (name: string, ...args: string[]) => ({
  app: `test/fixtures/cli-access/${name}.ts`,
  args: ["--token", OWNER, ...args],
});

type Keep = <T extends { stop(): unknown }>(running: T) => T;

const targets: Record<string, (keep: Keep) => Promise<string>> = {
  HTTP: async (keep) => `pump=${keep(await startSim(device("device"))).url}`,
  CoAP: async (keep) => `pump=${keep(await startCoapSim(device("device"))).coapUrl}`,
  async MQTT(keep) {
    const { url } = keep(await startBroker());
    keep(await startMqttSim(url, device("device")));
    return `home=${url}`;
  },
  async "a serial port"(keep) {
    const [cable, sim] = [keep(await openCable(root)), keep(startStdio(device("device")))];
    cable.child.stdout.pipe(sim.child.stdin);
    sim.child.stdout.pipe(cable.child.stdin);
    return `pump=${cable.path}`;
  },
};

/** A request of 2026-07-28, and its reply as it is on the wire. */
async function post(url: string, method: string, params: any = {}): Promise<any> {
  const capabilities = { elicitation: {}, extensions: { "io.modelcontextprotocol/tasks": {} } };
  const _meta = { ...MODERN_META, "io.modelcontextprotocol/clientCapabilities": capabilities, ...params._meta };
  const name = params.name ?? params.taskId ?? params.uri;
  const headers = {
    ...{ "MCP-Protocol-Version": "2026-07-28", "Mcp-Method": method, ...(name && { "Mcp-Name": name }) },
    ...{ "Content-Type": "application/json", Accept: "application/json, text/event-stream" },
    Authorization: `Bearer ${OWNER}`,
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } });
  const text = await (await fetch(url, { method: "POST", headers, body })).text();
  const { result, error } = JSON.parse(text);
  assert.equal(error, undefined);
  return result;
}

const assertBare = (value: unknown) => assert.doesNotMatch(JSON.stringify(value), /mcp-xs\/capability/);

for (const [place, start] of Object.entries(targets)) {
  describe(`the gateway with capabilities on ${place}`, () => {
    const kept: { stop(): unknown }[] = [];
    const keep: Keep = (running) => (kept.push(running), running);
    let url: string;
    let old: Connected;
    let modern: Connected;
    const events = async (name: string) =>
      textOf(await modern.call("pump_events"))
        .split(",")
        .filter((event) => event === name).length;
    before(async () => {
      const gateway = keep(await startGateway([await start(keep)], ENV));
      await gateway.waitFor(/is online as pump/);
      url = gateway.url;
      [old, modern] = [keep(await connect("v1", url)), keep(await connect("v2", url))];
    });
    after(async () => {
      for (const running of kept.reverse()) await running.stop();
    });

    it("runs each call once, in a row and in parallel, and shows no capability", async () => {
      assertBare([await old.client.listTools(), await modern.client.listTools()]);
      const results = [];
      for (const client of [old, modern, old]) results.push(await client.call("pump_count"));
      results.push(...(await Promise.all(Array.from({ length: 6 }, () => modern.call("pump_count")))));
      assert.deepEqual(results.map(textOf).sort().join(""), "123456789");
      assertBare(results);
      const slept = await Promise.all([100, 101, 102].map((ms) => old.call("pump_sleep", { ms })));
      assert.deepEqual(slept.map(textOf), ["slept 100", "slept 101", "slept 102"]);
    });

    it("ignores a capability that a client sends", async () => {
      const _meta = { "mcp-xs/capability": "forged" };
      assert.equal(textOf(await modern.send({ name: "pump_water", arguments: { amount: 2 }, _meta })), "2");
    });

    it("works through questions and tasks", async () => {
      for (const client of [old, modern]) assert.equal(textOf(await client.call("pump_ask_twice")), "Ada,Ada");
      assertBare(await post(url, "tools/call", { name: "pump_ask_twice" }));
      for (let round = 0; round < 2; round++) {
        const task = await post(url, "tools/call", { name: "pump_job" });
        let state: any;
        await until(async () => (state = await post(url, "tasks/get", { taskId: task.taskId })).status === "completed");
        assert.equal(textOf(state.result), "done");
        assertBare([task, state]);
      }
    });

    it("keeps the device's errors whole, and sends no such call again", async () => {
      assert.equal(textOf(await old.call("pump_rare")), "ran");
      for (const client of [old, modern]) {
        await assert.rejects(client.call("pump_rare"), ({ code, data }: any) => code === 2001 && data.retryAfterMs > 0);
        await assert.rejects(client.call("pump_refuse"), { code: 2005 });
      }
      assert.equal(await events("refuse"), 2);
    });

    it("passes idempotency keys", async () => {
      const call = { name: "pump_count", arguments: {}, _meta: { [KEY]: "once" } };
      const [first, second] = [await old.send(call), await modern.send(call)];
      assert.deepEqual([textOf(second), second._meta["mcp-xs/replayed"]], [textOf(first), true]);
      await assert.rejects(old.send({ ...call, name: "pump_large" }), { code: 2004 });
      assert.equal(+textOf(await old.call("pump_count")), +textOf(first) + 1);
    });

    it("lets a call with a key go on when its client is cut off", async () => {
      const before = await events("slept");
      const call = { name: "pump_sleep", arguments: { ms: 700 }, _meta: { [KEY]: "lasting" } };
      const stop = new AbortController();
      await assert.rejects(modern.send(call, { signal: stop.signal, onprogress: () => stop.abort() }));
      assert.equal(textOf(await modern.send(call)), "slept 700");
      assert.equal(await events("slept"), before + 1);
    });

    it("cancels a call with a key when its client says so", async () => {
      const call = { name: "pump_sleep", arguments: { ms: 30_000 }, _meta: { [KEY]: "cancelled" } };
      const stop = new AbortController();
      await assert.rejects(old.send(call, { signal: stop.signal, onprogress: () => stop.abort() }));
      await until(async () => (await events("cancelled")) === 1);
      await assert.rejects(old.send(call), { code: 1409 });
    });

    it("lets a result's link be read", async () => {
      for (const { call, client } of [old, modern]) {
        const [{ uri }] = (await call("pump_large")).content;
        assert.match(uri, /^device:\/\/pump\/result:\/\//);
        const [contents] = (await client.readResource({ uri })).contents;
        assert.deepEqual([contents.uri, contents.text], [uri, "x".repeat(1500)]);
      }
    });

    it("passes a read's digest, and gives whole lists whatever is asked of them", async () => {
      const uri = "device://pump/plan://watering";
      const digest = { "mcp-xs/digest": (await post(url, "resources/read", { uri }))._meta["mcp-xs/digest"] };
      const same = await post(url, "resources/read", { uri, _meta: digest });
      assert.deepEqual([same.contents, same._meta["mcp-xs/status"]], [[], "not_modified"]);
      assert.equal((await post(url, "resources/read", { uri })).contents[0].text, "At dawn");
      const _meta = { ...digest, "mcp-xs/view": "compact", "mcp-xs/names": ["count"] };
      const whole = await post(url, "tools/list");
      assert.deepEqual(await post(url, "tools/list", { _meta }), whole);
      assert.doesNotMatch(JSON.stringify(whole), /mcp-xs\/digest/);
    });
  });
}

describe("the gateway's capabilities over time", () => {
  const space = scratch();

  async function served(name: string) {
    const sim = space.keep(await startSim(device(name, "--verbose")));
    const gateway = space.keep(await startGateway([`pump=${sim.url}`], ENV));
    const connected = space.keep(await connect("v1", gateway.url));
    await connected.names();
    const refusals = async (): Promise<number[]> =>
      (await post(sim.url, "audit/read")).entries.flatMap(({ code }: any) => code ?? []);
    const lists = () => sim.stderr().split("tools/list").length - 1;
    return { ...connected, sim, refusals, lists };
  }

  it("lists no more while results bring the next, and never uses one twice", async () => {
    const { call, sim, refusals } = await served("device");
    for (let round = 0; round < 5; round++) await call("pump_count");
    await sim.waitFor(/(tools\/call[^]*){5}/);
    assert.equal(sim.stderr().indexOf("tools/list", sim.stderr().indexOf("tools/call")), -1);
    await Promise.all([1, 2, 3].map(() => call("pump_sleep", { ms: 100 })));
    await assert.rejects(call("pump_refuse"));
    await assert.rejects(call("pump_refuse"));
    assert.deepEqual(await refusals(), [2005, 2005]);
  });

  it("lists again when they have expired, which is no list change", async () => {
    const { call, heard, lists } = await served("hasty");
    assert.equal(textOf(await call("pump_count")), "1");
    const before = lists();
    await sleep(1100);
    assert.equal(textOf(await call("pump_count")), "2");
    await until(() => lists() > before);
    assert.deepEqual(heard("tools/list_changed"), []);
  });

  it("goes on after a reboot that it has not noticed", async () => {
    const { call, sim, refusals, heard } = await served("device");
    await call("pump_count");
    await sim.stop();
    space.keep(await startSim(device("device", "--port", `${sim.port}`)));
    assert.deepEqual([textOf(await call("pump_count")), textOf(await call("pump_water", { amount: 3 }))], ["1", "3"]);
    assert.deepEqual([await refusals(), heard("tools/list_changed")], [[2108], []]);
  });

  it("does not run a tool that has changed, but announces it", async () => {
    const { call, client, sim, heard } = await served("device");
    await sim.stop();
    space.keep(await startSim(device("reflashed", "--port", `${sim.port}`)));
    await assert.rejects(call("pump_water", { amount: 3 }), { code: 2107, message: /was not run. List the tools/ });
    assert.equal(textOf(await call("pump_events")), "");
    assert.match(JSON.stringify(await client.listTools()), /gallons/);
    await until(() => heard("tools/list_changed").length > 0);
    assert.equal(textOf(await call("pump_water", { amount: 1 })), "1");
  });
});
