// mcp-xs/hardware on the simulated pins, through the official clients.
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { eventually } from "./fixtures/features/client";
import { textOf, toolErrorOf } from "./support/peer";
import { engines, startSim, type Sim } from "./support/sim";

const app = "test/fixtures/hardware/bench.ts";

for (const engine of engines) {
  describe(`hardware on ${engine}`, () => {
    let sim: Sim;
    let client: any;
    const updates: string[] = [];
    const reply = async (name: string, args = {}) => ({ result: await client.callTool({ name, arguments: args }) });
    const text = async (name: string, args = {}) => textOf(await reply(name, args));
    const value = async (name: string, args = {}) => JSON.parse(await text(name, args));
    const level = async (pin: number) => (await value("pin", { pin })).level;
    const updatesOf = (name: string) => updates.filter((uri) => uri === `hardware://${name}`).length;
    const told = (name: string, count: number) => eventually(async () => updatesOf(name) >= count, `${name}'s update`);

    async function connect(options = {}) {
      const made: any = new Client({ name: "test", version: "1.0.0" }, options);
      made.setNotificationHandler("notifications/resources/updated", ({ params }: any) => updates.push(params.uri));
      await made.connect(new StreamableHTTPClientTransport(new URL(sim.url)));
      return made;
    }

    /** Returns once the probe has been polled this often, so that the other inputs have been too. */
    async function polls(count: number) {
      const { samples } = await value("probe");
      await eventually(async () => (await value("probe")).samples >= samples + count, "polls");
    }

    async function pollingStops() {
      await eventually(async () => {
        const { samples } = await value("probe");
        await delay(100);
        return (await value("probe")).samples === samples;
      }, "polling to stop");
    }

    before(async () => {
      sim = await startSim({ app, engine });
      client = await connect();
    });
    after(() => client.close().finally(sim.stop));

    it("starts every output in its safe state, also one that is served later", async () => {
      const levels = [];
      for (const pin of [26, 19, 2, 25, 27, 23]) levels.push(await level(pin));
      assert.deepEqual(levels, [1, 0, 1, 1, 0, 1]);
      await sim.waitFor(/digitalOut "brake": GPIO 2 is a strapping pin/);
    });

    it("lists ranges, annotations, and each input as a resource", async () => {
      const tools = new Map<string, any>((await client.listTools()).tools.map((tool: any) => [tool.name, tool]));
      assert.deepEqual(tools.get("set_vent").inputSchema.properties, {
        degrees: { type: "number", minimum: 10, maximum: 90 },
      });
      const reads = (name: string) => tools.get(name).annotations.readOnlyHint;
      assert.deepEqual(["set_fan", "read_door", "device_status"].map(reads), [false, true, true]);
      assert.match(tools.get("set_pump").description, /After 0.6 s it is off again by itself/);
      const names = async () => (await client.listResources()).resources.map(({ name }: any) => name);
      assert.deepEqual(await names(), ["door", "tank", "water", "probe"]);
      assert.equal(client.getServerCapabilities().resources.subscribe, true);
      await reply("add_spare");
      assert.equal((await names()).at(-1), "spare");
    });

    it("drives a duty cycle and a servo's pulses", async () => {
      assert.equal(await text("set_fan", { percent: 25 }), "fan is at 25%.");
      assert.ok(Math.abs((await level(25)) - 0.75) < 0.002);
      await text("set_fan", { percent: 100 });
      assert.equal(await level(25), 0);
      assert.equal(await text("set_vent", { degrees: 90 }), "vent is at 90°.");
      const pulses = await value("pin", { pin: 27 });
      assert.equal(Math.round((pulses.level / pulses.hz) * 1e6), 1500);
      assert.match(toolErrorOf(await reply("set_vent", { degrees: 91 })), /at most 90/);
    });

    it("ends the on-time although the client keeps asking", async () => {
      assert.equal(await text("set_pump", { on: true }), "pump is on, and will be off in 0.6 s.");
      await eventually(async () => (await reply("set_pump", { on: true })).result.isError, "the refusal");
      assert.equal(await level(26), 1);
      assert.match(toolErrorOf(await reply("set_pump", { on: true })), /has used its 0.6 s, and stays off for another/);
      assert.equal(await text("set_pump", { on: false }), "pump is off.");
    });

    it("adds up the on-time across short pauses", async () => {
      await eventually(async () => {
        await text("set_valve", { on: false });
        return (await reply("set_valve", { on: true })).result.isError;
      }, "the refusal");
      assert.equal(await level(19), 0);
    });

    it("returns to the safe state after its client has gone, and works again after a rest", async () => {
      const other = await connect();
      const { content } = await other.callTool({ name: "set_brake", arguments: { on: false } });
      assert.equal(content[0].text, "brake is off, and will be on in 0.1 s.");
      await other.close();
      await eventually(async () => (await level(2)) === 1, "the safe state");
      await eventually(async () => !(await reply("set_brake", { on: false })).result.isError, "the end of the rest");
    });

    it("reads inputs as tools and as resources", async () => {
      assert.deepEqual(await value("read_door"), { active: false });
      await reply("apply", { pin: 34, value: 0.25 });
      assert.deepEqual(await value("read_tank"), { value: 50, unit: "l" });
      const { contents } = await client.readResource({ uri: "hardware://water" });
      assert.deepEqual(JSON.parse(contents[0].text), { temperature: 21.5 });
    });

    it("reports a sensor that does not answer, and finds it once it does", async () => {
      for (let tries = 0; tries < 2; tries++) {
        assert.equal(toolErrorOf(await reply("read_probe")), "probe cannot be read: write failed");
      }
      await value("probe", { unplugged: false, depths: [7] });
      assert.deepEqual(await value("read_probe"), { depth: 7 });
    });

    it("polls only from a subscription on, and tells of drift and failure but not of noise", async () => {
      const { samples } = await value("probe");
      await delay(100);
      assert.equal((await value("probe")).samples, samples);
      await client.subscribeResource({ uri: "hardware://probe" });
      await polls(1);
      await value("probe", { depths: [7.9, 6.1, 7.5, 7] });
      await polls(30);
      assert.equal(updatesOf("probe"), 0);
      await value("probe", { depths: [7.4, 7.8, 8.2] });
      await told("probe", 1);
      await value("probe", { unplugged: true });
      await told("probe", 2);
      await value("probe", { unplugged: false });
      await told("probe", 3);
    });

    it("ignores bounce and small changes of voltage", async () => {
      for (const name of ["door", "tank"]) await client.subscribeResource({ uri: `hardware://${name}` });
      await polls(2);
      await reply("glitch", { pin: 4 });
      await reply("apply", { pin: 34, value: 0.29 });
      await polls(30);
      assert.deepEqual([updatesOf("door"), updatesOf("tank")], [0, 0]);
      await reply("apply", { pin: 4, value: 0 });
      await reply("apply", { pin: 34, value: 0.31 });
      await told("door", 1);
      await told("tank", 1);
      assert.deepEqual(await value("read_door"), { active: true });
    });

    it("stops polling when a client unsubscribes, or a 2026 client leaves", async () => {
      await client.unsubscribeResource({ uri: "hardware://probe" });
      await pollingStops();
      const modern = await connect({ versionNegotiation: { mode: "auto" } });
      await modern.listen({ resourceSubscriptions: ["hardware://probe"] });
      await polls(2);
      const before = updatesOf("probe");
      await value("probe", { depths: [50] });
      await told("probe", before + 1);
      await modern.close();
      await pollingStops();
    });

    it("gives the status", async () => {
      const { board, uptimeSeconds, freeHeapBytes, outputs } = await value("device_status");
      assert.deepEqual([board, outputs.pump, outputs.vent], ["esp32", "off", "at 90°"]);
      assert.ok(uptimeSeconds >= 1 && uptimeSeconds < 600 && freeHeapBytes > 0);
    });

    it("has pin classes with the SDK's errors and edges", async () => {
      assert.deepEqual(await value("misuse"), {
        edges: 1,
        results: [
          ...["Error: in use", "Error: invalid pin", "RangeError: input only", "RangeError: invalid mode"],
          ...["Error: can't read output", "Error: can't write input", "RangeError: not analog pin"],
          ...["RangeError: invalid combination of hz and resolution", "Error: no ledc channel"],
          ...["RangeError: invalid value", "RangeError: inUse", 0],
        ],
      });
    });

    it("holds every output in its safe state after the server closes", async () => {
      await reply("close");
      assert.equal((await sim.waitFor(/closed: (.*)\n/))[1], "1,1,0");
    });
  });
}
