// What the gateway must do on any MQTT 5 broker.
import assert from "node:assert/strict";
import mqtt from "mqtt";
import { type Broker, startMqttSim } from "./broker";
import { scratch } from "./cli";
import { connect, type Connected, DEVICE_APP, passesThrough, startGateway, textOf, until } from "./gateway";

export function onBroker(startBroker: (options?: { port?: number }) => Promise<Broker>) {
  for (const kind of ["v1", "v2"] as const) {
    describe(`with the ${kind} client`, () => {
      const kept: { stop(): unknown }[] = [];
      let connected: Connected;
      before(async () => {
        const broker = await startBroker();
        kept.push(broker, await startMqttSim(broker.url, { app: DEVICE_APP, args: ["--name", "pump"] }));
        kept.push((connected = await connect(kind, [broker.url])));
      });
      after(async () => {
        for (const running of kept.reverse()) await running.stop();
      });
      passesThrough(kind, "pump", () => connected);
    });
  }

  describe("as devices come and go", () => {
    const space = scratch();
    const device = async (url: string, name: string, ...args: string[]) =>
      space.keep(await startMqttSim(url, { engine: "node", args: ["--name", name, ...args] }));
    const labelsOf = async ({ names }: Connected) =>
      [...new Set((await names()).map((name) => name.split("_")[0]))].join();

    it("follows them, also over a restart of the broker", async () => {
      const broker = space.keep(await startBroker());
      const [a] = await Promise.all([device(broker.url, "a"), device(broker.url, "b")]);
      const connected = space.keep(await connect("v1", [broker.url]));
      assert.equal(await labelsOf(connected), "a,b");

      const cut = await connected.call("a_sleep", { ms: 60_000 }, { onprogress: () => a.child.kill("SIGKILL") });
      assert.match(textOf(cut), /has left the broker/);
      await until(() => connected.heard("tools/list_changed").length > 0);
      assert.equal(await labelsOf(connected), "b");

      await broker.stop();
      await until(async () => (await labelsOf(connected)) === "");
      assert.match(textOf(await connected.call("b_echo", { text: "late" })), /offline. Nothing was sent/);
      space.keep(await startBroker({ port: broker.port }));
      await device(broker.url, "a");
      await until(async () => (await labelsOf(connected)) === "a,b");
      assert.equal(textOf(await connected.call("b_echo", { text: "back" })), "back");
    });

    it("sends a token only to the devices that it was given for", async () => {
      const broker = space.keep(await startBroker());
      const spy = await mqtt.connectAsync(broker.url);
      space.keep({ stop: () => spy.endAsync(true) });
      const sent: string[] = [];
      spy.on("message", (_, payload) => sent.push(`${payload}`));
      await spy.subscribeAsync("mcp/other/req");
      await Promise.all(["known", "other"].map((name) => device(broker.url, name, "--token", "s3cret")));
      async function served(tokens: string) {
        const env = { MCP_XS_TOKENS_HOME: tokens, MCP_XS_TOKEN_HOME: "s3cret", MCP_XS_TOKEN: "s3cret" };
        const gateway = space.keep(await startGateway([`home=${broker.url}`], env));
        const labels = await labelsOf(space.keep(await connect("v2", gateway.url)));
        assert.doesNotMatch(gateway.stderr(), /s3cret/);
        return labels;
      }
      assert.equal(await served("known=s3cret"), "known");
      await until(() => sent.length > 0);
      assert.doesNotMatch(sent.join(), /s3cret/);
      assert.equal(await served("*=s3cret"), "known,other");
    });
  });
}
