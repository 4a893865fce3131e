// The shared access suite, over MQTT 5.
import assert from "node:assert/strict";
import { connectAsync } from "mqtt";
import { withToken } from "../cli/client/token-in-meta";
import { servingAgents, tokenOf } from "./fixtures/access/agents";
import { mixedSuite } from "./fixtures/access/mixed";
import { accessSuite } from "./fixtures/access/suite/index";
import { sharedLineSuite } from "./fixtures/access/suite/shared-line";
import { stackSuite } from "./fixtures/access/suite/stack";
import { NEWEST_LEGACY } from "./fixtures/features/client";
import { onMessages, overMqtt } from "./fixtures/features/mqtt-link";
import { type Broker, startBroker } from "./support/broker";
import { call, textOf } from "./support/peer";

const mqtt = overMqtt(startBroker, 5);

describe("access over MQTT 5 on xs", () => {
  accessSuite(mqtt, "xs");
  sharedLineSuite(mqtt, 1403);
  stackSuite(mqtt);
  mixedSuite(mqtt, "everything", 64, 51.5);
});

describe("a reply topic with a caller's name", () => {
  let broker: Broker;
  const bench = servingAgents(
    overMqtt(async () => (broker = await startBroker()), 5),
    "viewed",
  );

  it("gets results only for that caller", async () => {
    const client = await connectAsync(broker.url, { protocolVersion: 5, reconnectPeriod: 0 });
    let receive: (reply: any) => void;
    onMessages(client, (reply) => receive(reply));
    await client.subscribeAsync(["mcp/ann/resp", "mcp/ann/more/resp", "mcp/owner/resp", "mcp/anna/resp"]);
    async function whoami(caller: string, responseTopic: string) {
      const payload = JSON.stringify(withToken(call("whoami"), tokenOf(caller)));
      client.publish((bench.link.sim as any).topic, payload, { properties: { responseTopic } });
      const reply: any = await new Promise((resolve) => (receive = resolve));
      return reply.error?.code ?? textOf(reply);
    }
    try {
      for (const topic of ["mcp/ann/resp", "mcp/ann/more/resp"]) {
        const seen = [];
        for (const caller of ["dee", "ann", "ann", "ann", "owner", "ann"]) seen.push(await whoami(caller, topic));
        assert.deepEqual(seen, [1403, "ann", "ann", "ann", 1403, "ann"]);
      }
      assert.deepEqual([await whoami("dee", "mcp/owner/resp"), await whoami("dee", "mcp/anna/resp")], [1403, "dee"]);
    } finally {
      await client.endAsync();
    }
  });
});

describe("an agent's session", () => {
  const bench = servingAgents(mqtt, "viewed");

  it("outlasts any number of another's", async () => {
    const ann = await bench.as("ann", NEWEST_LEGACY);
    const next = await ann.watch("open://air");
    for (let sessions = 0; sessions < 8; sessions++) await bench.as("dee", NEWEST_LEGACY);
    await (await bench.as("owner")).call("touch", { text: "open://air" });
    assert.equal((await next()).params.uri, "open://air");
  });
});

describe("a guard on a device that logs in to its broker", () => {
  const bench = servingAgents(mqtt, "guarded", { env: { MQTT_USERNAME: "device", MQTT_PASSWORD: "broker-password" } });

  it("redacts the broker's password", async () => {
    assert.equal(await (await bench.as("ann")).text("echo", { text: "broker-password" }), "[redacted]");
  });
});
