// The client against our own devices, over each of its transports.
import assert from "node:assert/strict";
import { eventually } from "./fixtures/features/client";
import { startAedes, startMqttSim } from "./support/broker";
import { scratch } from "./support/cli";
import { serveProcess, startClient, type Driver } from "./support/client";
import { root, startSim, stdioCommand } from "./support/sim";

const app = "test/fixtures/features/apps/device.ts";
const token = "s3cret";
/** The preloaded program has no pins. */
const env = { MCP_XS_PRELOADED: "" };

const ANSWERS = {
  "elicitation/create": { action: "accept", content: { name: "Ada" } },
  "sampling/createMessage": { role: "assistant", model: "m", content: { type: "text", text: "Hi" } },
  "roots/list": { roots: [{ uri: "file:///home" }] },
};

const LINKS = {
  async HTTP() {
    const sim = await startSim({ app, args: ["--token", token] });
    return { options: { url: sim.url, token }, stop: sim.stop };
  },
  async "a stream"() {
    const { port, stop } = await serveProcess(stdioCommand({ app }));
    return { options: { port, probeMs: 60_000 }, stop };
  },
  async MQTT() {
    const broker = await startAedes();
    const sim = await startMqttSim(broker.url, { app, args: ["--token", token] });
    return { options: { url: broker.url, server: "device", token }, sim, stop: () => sim.stop().then(broker.stop) };
  },
};

describe("the client", () => {
  const clients: Record<string, Driver> = {};
  before(() => Object.assign(clients, { xs: startClient("xs"), node: startClient("node") }));
  after(() => Promise.all(Object.values(clients).map((client) => client.stop())));

  for (const [engine, name] of [...Object.keys(LINKS).map((name) => ["xs", name]), ["node", "HTTP"]]) {
    describe(`on ${engine}, with a device over ${name}`, () => {
      let client: Driver;
      let link: any;
      const deviceSaw = (event: string) => eventually(async () => (await client.text("events")).includes(event), event);
      before(async () => {
        link = await LINKS[name]();
        client = clients[engine];
        client.answer = ({ method }) => ANSWERS[method];
        await client.use({ ...link.options, asks: true, logLevel: "error" });
      });
      beforeEach(() => (client.events.length = 0));
      after(() => client.send("close").finally(link.stop));

      it("discovers, calls, reads, gets prompts and completes", async () => {
        const { protocolVersion, serverInfo } = await client.send("discover");
        assert.deepEqual([protocolVersion, serverInfo.name], ["2026-07-28", "device"]);
        assert.equal(await client.text("echo", { text: 'é😀"\n' }), 'é😀"\n');
        assert.equal((await client.send("callTool", "content")).content[3].resource.text, "fern");
        assert.equal((await client.send("readResource", "note://text")).contents[0].text, "é😀");
        assert.equal((await client.send("readResource", "a://é x")).contents[0].uri, "a://é x");
        const { messages } = await client.send("getPrompt", "check", { zone: "N" });
        assert.equal(messages[0].content.text, '{"zone":"N"}');
        const completion = await client.send(
          "complete",
          { type: "ref/prompt", name: "check" },
          { name: "zone", value: "no" },
        );
        assert.deepEqual(completion.values, ["North", "northeast"]);
        assert.equal((await client.send("request", "pump/prime")).primed, true);
        await assert.rejects(client.send("getPrompt", "refusing"), { code: 1403, data: { retry: false } });
      });

      it("lists", async () => {
        const tools = await client.send("listTools");
        assert.deepEqual([tools[0].name, tools.at(-1).name], ["echo", "camera"]);
        assert.equal(tools[0].inputSchema.properties.n.default, 1);
        assert.equal((await client.send("listResources"))[0].annotations.priority, 1);
        assert.equal((await client.send("listResourceTemplates"))[0].uriTemplate, "a://{one}");
        assert.deepEqual(await client.send("listPrompts", { hooks: ["each"] }), []);
        assert.deepEqual(client.valuesOf("each")[0].arguments[0], { name: "zone", required: true });
      });

      it("reports progress and log messages, whatever the callback does", async () => {
        assert.equal(await client.text("count", {}, { hooks: ["onProgress"] }), "counted");
        assert.deepEqual(client.valuesOf("onProgress").at(-1), { progress: 2.5, total: 3, message: "at 2.5" });
        assert.equal(await client.text("count", {}, { throws: true }), "counted");
        assert.match(client.valuesOf("log")[0], /A callback failed/);
        await client.text("count", {}, { nested: true });
        await client.seen("nested", 2);
        await client.text("log");
        assert.deepEqual(
          client.valuesOf("notification").map(({ params }) => params.data),
          [{ level: "error" }],
        );
      });

      it("cancels and times out, and the device stops", async () => {
        const call = client.send("callTool", "wait", {}, { hooks: ["onProgress"] });
        await client.seen("onProgress");
        await Promise.all([assert.rejects(call, { code: 1499 }), call.cancel()]);
        await deviceSaw("cancelled true");
        await assert.rejects(client.text("wait", {}, { timeoutMs: 200 }), { code: 1504 });
        await deviceSaw("cancelled true");
      });

      it("answers rounds of questions, and gives up on endless ones", async () => {
        assert.equal(await client.text("survey"), "Ada,Hi,file:///home,accept");
        assert.equal(await client.text("roll_call", { n: 3 }), "Ada,Ada,Ada");
        assert.equal(client.valuesOf("request").at(-1).params.requestedSchema.properties.name.type, "string");
        await assert.rejects(client.text("roll_call", { n: 17 }), /after 16 rounds/);
      });

      it("follows tasks to each of their ends", async () => {
        assert.equal(await client.text("job", { text: "done", ms: 30 }, { hooks: ["onTask"] }), "done true");
        assert.equal(client.valuesOf("onTask").at(-1).status, "completed");
        await assert.rejects(client.text("job", { ms: 60_000 }, { timeoutMs: 200 }), { code: 1504 });
        await deviceSaw("job cancelled");
        if (name !== "a stream") return;
        const failing = assert.rejects(client.text("job_failing"), { code: 1500, data: { pump: 1 } });
        assert.equal(await client.text("job_asking"), "Ada,Hi,Ada");
        await failing;
      });

      it("keeps a list until a subscription tells of a change", async () => {
        const filter = { promptsListChanged: true, resourceSubscriptions: ["sensor://air"] };
        const subscribing = client.send("subscribe", { ...filter, hooks: ["onNotification"] });
        assert.deepEqual(await subscribing, filter);
        const { length } = await client.send("listPrompts");
        await client.text("add", { n: 2 });
        await client.text("touch", { text: "sensor://air" });
        await client.seen("onNotification", 2);
        assert.equal(client.valuesOf("onNotification")[1].params.uri, "sensor://air");
        assert.equal((await client.send("listPrompts")).length, length + 1);
        await subscribing.cancel();
        await client.text("remove", { n: 2 });
        assert.equal((await client.send("listPrompts")).length, length + 1);
        assert.equal((await client.send("listPrompts", { fresh: true })).length, length);
      });

      it("refuses a result that is too large, and goes on", async () => {
        await assert.rejects(client.send("readResource", "big://frame"), /maxBodyBytes/);
        assert.equal((await client.text("echo", { text: "x".repeat(3500) })).length, 3500);
      });

      if (name === "a stream") return;
      it("fails with a wrong token, and when the device has gone", async () => {
        await client.use({ ...link.options, token: "wrong" });
        await assert.rejects(client.text("echo"), { status: 401 });
        await client.use(link.options);
        await client.send("subscribe", { toolsListChanged: true, hooks: ["onInterrupted"] });
        await (link.sim ?? link).stop();
        await client.seen("onInterrupted");
        await assert.rejects(client.text("echo"), { code: 1521 });
      });
    });
  }
});

describe("the button and the lamp", () => {
  const space = scratch("mcp-xs-button-");
  const importing = (path: string) => JSON.stringify(root + path);

  it("switches one simulated board's lamp with each press of another's button", async () => {
    // Each example as it is, with a tool that plays the world around its pins.
    const board = (name: string, more: string) => `import { defineServer, tool } from "mcp-xs";
      import * as example from ${importing(`examples/${name}.ts`)};
      import { wiring } from ${importing("host-sim/pins/wiring.ts")};
      const inputSchema = { type: "object", properties: { level: { type: "number" } } };
      const apply = tool({ name: "apply", inputSchema, run: ({ level }) => wiring().apply(4, level) });
      const level = tool({ name: "level", run: () => "" + wiring().open.get(4).state().level });
      export default defineServer({ name: "${name}", version: "1", ${more} });`;
    const start = async (name: string, more: string) =>
      space.keep(await startSim({ app: space.write(`${name}.ts`, board(name, more)), env }));
    const call = async ({ url }: { url: string }, name: string, args = {}) => {
      const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } });
      const response = await fetch(url, { method: "POST", body, headers: { "content-type": "application/json" } });
      return ((await response.json()) as any).result.content[0]?.text;
    };
    const lamp = await start("lamp", "tools: [example.lamp, level]");
    const button = await start("button", `tools: [apply], extensions: [{ ...example.button, url: "${lamp.url}" }]`);
    async function press(outcome: RegExp) {
      const printed = button.waitFor(outcome, button.stderr().length);
      await call(button, "apply", { level: 0 });
      await printed;
      await call(button, "apply", { level: 1 });
      await new Promise((resolve) => setTimeout(resolve, 150));
    }
    assert.equal(await call(lamp, "level"), "0");
    await press(/lamp is on/);
    assert.equal(await call(lamp, "level"), "1");
    await press(/lamp is off/);
    assert.equal(await call(lamp, "level"), "0");
    await lamp.stop();
    await press(/No connection to the server/);
  });
});
