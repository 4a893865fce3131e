// The gateway with simulated devices on a broker, on CoAP and on a serial port.
import assert from "node:assert/strict";
import mqtt from "mqtt";
import { startBroker } from "./support/broker";
import { openCable, scratch } from "./support/cli";
import { startCoapSim } from "./support/coap";
import { connect, type Connected, DEVICE_APP, passesThrough, startGateway, textOf, until } from "./support/gateway";
import { onBroker } from "./support/gateway-broker";
import { root, startStdio } from "./support/sim";

describe("the gateway on a broker", () => {
  onBroker(startBroker);

  describe("with a peer that is not the runtime", () => {
    const space = scratch();

    it("listens again when a listen lapses, and finds what changed meanwhile", async () => {
      const broker = space.keep(await startBroker());
      const peer = await mqtt.connectAsync(broker.url, { protocolVersion: 5 });
      space.keep({ stop: () => peer.endAsync(true) });
      const tools = [{ name: "old", inputSchema: { type: "object" } }];
      const lapses: (() => void)[] = [];
      peer.on("message", (_, payload, { properties }) => {
        const { id, method } = JSON.parse(`${payload}`);
        const send = (message: object) => peer.publish(properties!.responseTopic!, JSON.stringify(message));
        const result = { capabilities: { tools: { listChanged: true } }, tools };
        if (method !== "subscriptions/listen") return void send({ jsonrpc: "2.0", id, result });
        const params = { _meta: { "io.modelcontextprotocol/subscriptionId": id } };
        send({ jsonrpc: "2.0", method: "notifications/subscriptions/acknowledged", params });
        lapses.push(() => send({ jsonrpc: "2.0", id, result: {} }));
      });
      await peer.subscribeAsync("mcp/a/req");
      await peer.publishAsync("mcp/a/presence", '{"status":"online"}', { retain: true, qos: 1 });
      const { names, heard } = space.keep(await connect("v1", [broker.url]));
      assert.deepEqual(await names(), ["a_old"]);
      tools[0].name = "new";
      lapses[0]();
      await until(() => heard("tools/list_changed").length > 0);
      assert.deepEqual([await names(), lapses.length], [["a_new"], 2]);
    });

    it("fails only the call whose reply is oversize or malformed, and keeps two devices' pieces apart", async () => {
      const broker = space.keep(await startBroker({ password: "s3cret" }));
      const peer = await mqtt.connectAsync(broker.url, { protocolVersion: 5, username: "peer", password: "s3cret" });
      space.keep({ stop: () => peer.endAsync(true) });
      const replies: Record<string, (whole: string) => string[]> = {
        garbage: () => ["}{"],
        scalar: () => ["null"],
        huge: () => Array(9).fill(`+${" ".repeat(1 << 20)}`),
        split: (whole) => [`+${whole.slice(0, 9)}`, `=${whole.slice(9)}`],
      };
      const tools = Object.keys(replies).map((name) => ({ name, inputSchema: { type: "object" } }));
      const lastPieces: (() => void)[] = [];
      peer.on("message", (topic, payload, { properties }) => {
        const { id, method, params } = JSON.parse(`${payload}`);
        const result = { capabilities: { tools: {} }, tools, content: [{ type: "text", text: topic }] };
        const whole = JSON.stringify({ jsonrpc: "2.0", id, result });
        const { responseTopic, correlationData } = properties!;
        const send = (text: string) => peer.publish(responseTopic!, text, { properties: { correlationData } });
        const pieces = method === "tools/call" ? replies[params.name](whole) : [whole];
        if (params.name === "split") lastPieces.push(send.bind(null, pieces.pop()!));
        pieces.forEach(send);
        if (lastPieces.length === 2) lastPieces.splice(0).forEach((last) => last());
      });
      await peer.subscribeAsync("mcp/+/req");
      for (const [name, said] of [
        ["a", '{"status":"online"}'],
        ["b", '{"status":"online"}'],
        ["c", "}{"],
        ["d", "null"],
      ]) {
        await peer.publishAsync(`mcp/${name}/presence`, said, { retain: true, qos: 1 });
      }
      const env = { MCP_XS_USERNAME_HOME: "gateway", MCP_XS_PASSWORD_HOME: "s3cret" };
      const gateway = space.keep(await startGateway([`home=${broker.url}`], env));
      const { call, names } = space.keep(await connect("v1", gateway.url));
      assert.equal((await names()).length, 8);
      await assert.rejects(call("a_huge"), /larger than/);
      await assert.rejects(call("a_garbage"), /not JSON/);
      await assert.rejects(call("a_scalar"), /not JSON/);
      assert.deepEqual((await Promise.all([call("a_split"), call("b_split")])).map(textOf), ["mcp/a/req", "mcp/b/req"]);
      await until(() => /Devices online: 2/.test(gateway.stderr()));
    });
  });
});

describe("the gateway with a device", () => {
  const starters: Record<string, (kept: { stop(): unknown }[]) => Promise<string>> = {
    async CoAP(kept) {
      const sim = await startCoapSim({ app: DEVICE_APP, args: ["--token", "s3cret"] });
      kept.push(sim);
      return sim.coapUrl;
    },
    async "a serial port"(kept) {
      const [cable, sim] = [await openCable(root), startStdio({ app: DEVICE_APP })];
      kept.push(cable, sim);
      cable.child.stdout.pipe(sim.child.stdin);
      sim.child.stdout.pipe(cable.child.stdin);
      return cable.path;
    },
  };
  for (const [place, start] of Object.entries(starters)) {
    describe(`on ${place}`, () => {
      const kept: { stop(): unknown }[] = [];
      let connected: Connected;
      before(async () => {
        const gateway = await startGateway(["--timeout", "10", `fan=${await start(kept)}`], {
          MCP_XS_TOKEN_FAN: "s3cret",
        });
        kept.push(gateway);
        await gateway.waitFor(/is online as fan/);
        kept.push((connected = await connect("v1", gateway.url)));
      });
      after(async () => {
        for (const running of kept.reverse()) await running.stop();
      });
      passesThrough("v1", "fan", () => connected);

      it("fails the call under way when the device is cut off", async () => {
        const cut = await connected.call("fan_wait", {}, { onprogress: () => kept[0].stop() });
        assert.match(textOf(cut), /did not answer/);
        await until(async () => (await connected.names()).length === 0);
      });
    });
  }
});
