// Brokers that restart, fall silent or talk nonsense.
import assert from "node:assert/strict";
import { once } from "node:events";
import fc from "fast-check";
import { generate } from "mqtt-packet";
import { startAedes, startBroker, startMqttSim } from "./support/broker";
import { ACTUATOR, mqttClient, stopping } from "./support/mqtt";
import { call, echo, request, textOf } from "./support/peer";
import { assertRecovered } from "./support/recovery";
import { nextOnline, engines } from "./support/sim";

describe("MQTT, when the broker fails", () => {
  const started = stopping();

  for (const engine of engines) {
    it(`comes back after a restart as another version, with an older client's session, on ${engine}`, async () => {
      const first = await started(startAedes());
      const sim = await started(startMqttSim(first.url, { app: ACTUATOR, engine }));
      const old = await started(mqttClient(first.url, "mcp/me/resp", { protocolVersion: 4 }));
      const topic = "mcp/pump/req/me";
      await old.ask(request("initialize", { protocolVersion: "2025-11-25", capabilities: {} }), { topic });
      old.send({ jsonrpc: "2.0", method: "notifications/initialized" }, { topic });
      old.send(call("fire", { size: 50_000_000 }, 2), { topic });
      await old.seen(({ payload }) => payload[0] === "+".charCodeAt(0));
      const online = nextOnline(sim);
      await first.stop();
      const second = await started(startBroker({ port: first.port }));
      await online;
      const me = await started(mqttClient(second.url, "mcp/#"));
      assert.equal((await me.take()).status, "online");
      me.send(call("grow"));
      await me.take(({ method }) => method === "notifications/tools/list_changed");
      me.send(call("fired"));
      assert.equal(textOf(await me.take(({ result }) => result?.content[0]?.text)), "1");
    });
  }

  it("leaves a half-open connection, frees what it held, and runs nothing that was sent into it", async () => {
    const broker = await started(startBroker({ properties: { serverKeepAlive: 2 } }));
    const sim = await started(startMqttSim(broker.url, { app: ACTUATOR }));
    const me = await started(mqttClient(broker.url));
    await me.text("fire", { ms: 1, size: 100 });
    const before = await sim.heap();
    me.send(call("fire", { ms: 20_000 }, 1));
    assert.equal(await me.text("fired"), "2");
    const online = nextOnline(sim);
    const { socket } = broker.sessions.get("mcp-pump")!;
    socket.pause().cork();
    me.send(call("fire", {}, 2), { qos: 1 });
    await sim.waitFor(/does not answer/);
    await online;
    assert.deepEqual([await me.text("fired"), me.inbox], ["2", []]);
    await assertRecovered(sim, before);
  });

  it("survives damaged packets, and then random bytes, with the heap back where it was", async () => {
    const broker = await started(startBroker());
    const sim = await started(startMqttSim(broker.url, { app: ACTUATOR }));
    const me = await started(mqttClient(broker.url));
    await me.text("fired");
    const before = await sim.heap();
    const properties = { responseTopic: "mcp/x/resp" };
    const payload = JSON.stringify(echo("x".repeat(99)));
    const packet = generate({ cmd: "publish", topic: sim.topic, payload, properties } as any, { protocolVersion: 5 });
    const edit = fc.tuple(fc.nat(packet.length), fc.nat(255));
    const { socket } = broker.sessions.get("mcp-pump")!;
    // The lengths stay as they are, since the connection ends at the first wrong one.
    const lengths = [0, 1, 2, 3, 4, 17, 18, 19, 20];
    for (const edits of fc.sample(fc.array(edit, { maxLength: 3 }), { numRuns: 2000, seed: 1 })) {
      const damaged = Buffer.from(packet);
      for (const [at, byte] of edits) if (!lengths.includes(at)) damaged[at] = byte;
      socket.write(damaged);
    }
    assert.equal(await me.text("fired"), "0");
    assert.doesNotMatch(sim.stderr(), /No connection/);
    for (const bytes of fc.sample(fc.uint8Array({ minLength: 3000, maxLength: 3000 }), { numRuns: 3, seed: 2 })) {
      const online = nextOnline(sim);
      const { socket: next } = broker.sessions.get("mcp-pump")!;
      await Promise.all([once(next.end(bytes), "close").catch(() => {}), online]);
    }
    assert.equal(await me.text("fired"), "0");
    await assertRecovered(sim, before);
  });
});
