// The MQTT transport's own rules, through a broker.
import assert from "node:assert/strict";
import { startBroker, startMqttSim, type BrokerOptions } from "./support/broker";
import { ACTUATOR, mqttClient, stopping } from "./support/mqtt";
import { assertError, call, echo, modern, notification, request, textOf, withMeta } from "./support/peer";
import { assertRecovered } from "./support/recovery";
import { engines, run, simCommand, type SimOptions } from "./support/sim";
import { post, times, Wire } from "./support/wire";

const initialize = (id = 1) => request("initialize", { protocolVersion: "2025-11-25", capabilities: {} }, id);

describe("MQTT", () => {
  const started = stopping();

  async function setUp(options: SimOptions = {}, brokerOptions?: BrokerOptions) {
    const broker = await started(startBroker(brokerOptions));
    const sim = await started(startMqttSim(broker.url, { app: ACTUATOR, ...options }));
    return { broker, sim, me: await started(mqttClient(broker.url)) };
  }

  for (const engine of engines) {
    it(`answers on the Response Topic with the Correlation Data, or on the client's topic, on ${engine}`, async () => {
      const broker = await started(startBroker());
      await started(startMqttSim(`mqtt://localhost:${broker.port}/site/a`, { app: ACTUATOR, engine }));
      const me = await started(mqttClient(broker.url, "site/a/+/resp"));
      const correlationData = Buffer.from(times(200, (at) => at));
      const properties = {
        responseTopic: "site/a/x/resp",
        correlationData,
        userProperties: { a: "b" },
        contentType: "c",
      };
      const { packet } = await me.ask(echo("hi"), { topic: "site/a/pump/req", properties });
      assert.deepEqual([packet.topic, packet.properties.correlationData], ["site/a/x/resp", correlationData]);

      for (const data of ["a1", "a2", "\0\0", "a4", "b", "c", "d"]) {
        const sent = { responseTopic: `site/a/${data === "d" ? "y" : "x"}/resp`, correlationData: Buffer.from(data) };
        const reply = await me.ask(echo(data.repeat(99)), { topic: "site/a/pump/req", properties: sent });
        assert.deepEqual([reply.packet.topic, reply.packet.properties.correlationData], Object.values(sent));
      }

      const old = await started(mqttClient(broker.url, "site/a/old/resp", { protocolVersion: 4 }));
      for (const length of [0, 200, 200, 200, 201, 10, 300, 2000, 300]) {
        const text = "é".repeat(length);
        assert.equal(textOf(await old.ask(echo(text), { topic: "site/a/pump/req/old" })), text);
      }
    });

    it(`runs a QoS 1 request once however often it comes, on ${engine}`, async () => {
      const { broker, me, sim } = await setUp({ engine });
      const first = await me.ask(call("fire", {}, 1), { qos: 1 });
      assert.deepEqual(await me.ask(call("fire", {}, 1), { qos: 1 }), first);
      const properties = { responseTopic: "mcp/me/resp" };
      const again = { cmd: "publish", topic: sim.topic, qos: 1, dup: true, messageId: 7, properties };
      broker.sessions.get("mcp-pump")!.send({ ...again, payload: JSON.stringify(call("fire", {}, 1)) });
      assert.deepEqual(await me.take(), first);

      assert.equal(textOf(await me.ask(call("fire", { size: 9000 }, 2), { qos: 1 })).length, 9000);
      assertError(await me.ask(call("fire", { size: 9000 }, 2), { qos: 1 }), 1409, /already ran/);

      for (let sent = 0; sent < 2; sent++) me.send(call("fire", { ms: 100 }, 3), { qos: 1 });
      assert.equal(textOf(await me.take()), "fired 3");

      const online = sim.waitFor(/Serving MCP/, sim.stderr().length);
      broker.sessions.get("mcp-pump")!.socket.destroy();
      await online;
      me.inbox.length = 0;
      assert.deepEqual(await me.ask(call("fire", {}, 1), { qos: 1 }), first);
      assert.equal(await me.text("fired"), "3");

      // A client that starts afresh uses its ids again.
      await me.ask(initialize(9));
      assert.equal(textOf(await me.ask(call("fire", {}, 1), { qos: 1 })), "fired 4");
    });
  }

  it("keeps a quiet client's QoS 1 records while another is busy", async () => {
    const { broker, me } = await setUp();
    const first = await me.ask(call("fire", {}, 1), { qos: 1 });
    const busy = await started(mqttClient(broker.url, "mcp/busy/resp"));
    const options = { qos: 1, properties: { responseTopic: "mcp/busy/resp" } };
    for (let id = 0; id < 100; id++) await busy.ask(call("fired", {}, id), options);
    me.inbox.length = 0;
    const again = await me.ask(call("fire", {}, 1), { qos: 1 });
    if (again.error) assertError(again, 1409, /already ran/);
    else assert.deepEqual(again, first);
    assert.equal(await me.text("fired"), "1");
  });

  it("runs no retained request, whether it was there before or comes now", async () => {
    const broker = await started(startBroker());
    const me = await started(mqttClient(broker.url));
    await me.client.publishAsync("mcp/pump/req/me", JSON.stringify(call("fire")), { retain: true, qos: 1 });
    await started(startMqttSim(broker.url, { app: ACTUATOR }));
    me.send(call("fire"), { retain: true });
    assert.deepEqual([await me.text("fired"), me.inbox], ["0", []]);
  });

  it("refuses an oversize message by its id, without holding it or losing the connection", async () => {
    const { sim, me } = await setUp();
    await me.text("fired");
    const before = await sim.heap();
    for (const size of [8200, 9000, 500_000]) {
      const { id, ...rest } = echo("x".repeat(size), size);
      assertError(await me.ask({ id, ...rest }, { qos: 1 }), -32600, /maxBodyBytes/);
      assertError(await me.ask({ ...rest, id }), -32600, /maxBodyBytes/);
    }
    me.send(echo("x"), { properties: { userProperties: { long: "x".repeat(60_000) } } });
    assert.equal((await me.text("echo", { text: "x".repeat(8000) })).length, 8000);
    assert.doesNotMatch(sim.stderr(), /No connection/);
    await assertRecovered(sim, before);
  });

  it("runs nothing whose reply would go outside the prefix, or onto a request or presence topic", async () => {
    const { broker, me, sim } = await setUp({ args: ["--verbose"] });
    const all = await started(mqttClient(broker.url, "#"));
    const outside = ["other/me", "mcp", "mcpx/me", "/mcp/me", "$SYS/x", "mcp/+/resp", "mcp/#", "mcp/a\x01", "mcp/é"];
    const reserved = ["mcp/pump/req", "mcp/door/req/me", "mcp/a/b/req", "mcp/door/presence", `mcp/${"x".repeat(300)}`];
    for (const responseTopic of [...outside, ...reserved]) me.send(call("fire"), { properties: { responseTopic } });
    me.send(call("fire"), { properties: { correlationData: Buffer.alloc(257) } });
    const device = broker.sessions.get("mcp-pump")!;
    const payload = JSON.stringify(call("fire"));
    for (const client of ["", "/", "/+", "/#", "/a/b", "/req", "x/me"]) {
      device.send({ cmd: "publish", topic: `mcp/pump/req${client}`, payload });
    }
    assert.equal(await me.text("fired"), "0");
    await all.seen(({ topic }) => topic === "mcp/me/resp");
    const topics = new Set(all.packets.map(({ topic }) => topic));
    assert.deepEqual(topics, new Set(["mcp/pump/presence", "mcp/pump/req", "mcp/me/resp"]));
    await sim.waitFor(/(?:was not run[^]*?){22}/);
  });

  it("wants the token in each message, and keeps replies from a repeat without it", async () => {
    const { me } = await setUp({ args: ["--token", "sesame"] });
    const signed = (token: string, id: number) => withMeta(modern(call("fire", {}, id)), { "mcp-xs/token": token });
    for (let id = 1; id <= 4; id++) {
      assert.equal(textOf(await me.ask(signed("sesame", id))), `fired ${id}`);
      assertError(await me.ask(signed("sesamo", id)), 1401, /mcp-xs\/token/);
      assertError(await me.ask(modern(call("fire", {}, id)), { qos: id === 4 ? 1 : 0 }), 1401);
    }
  });

  it("leaves access to the broker when told so, while HTTP beside it keeps the token and seven sockets", async () => {
    const { me, sim } = await setUp({ args: ["--port", "0", "--token", "sesame", "--trust-broker-access-rules"] });
    const port = Number((await sim.waitFor(/:(\d+)\/mcp/))[1]);
    const authorized = { Authorization: "Bearer sesame" };
    assert.equal(await me.text("fire"), "fired 1");
    const stranger = await Wire.open(port);
    assert.equal((await stranger.send(post(call("fire"))).response()).status, 401);
    stranger.close();
    const wires = await Promise.all(times(7, () => Wire.open(port)));
    const responses = await Promise.all(
      wires.map((wire) => wire.send(post(call("fire", { ms: 300 }), authorized)).response()),
    );
    assert.ok(
      responses.some(({ headers }) => headers.connection === "close"),
      "seven are all that HTTP has",
    );
    for (const wire of wires) wire.close();
    assert.equal(await me.text("fired"), "8");
    assert.doesNotMatch(sim.stderr(), /No connection/);
  });

  it("sends a large reply in parts that fit the broker's packets, and abandons one that fails", async () => {
    const { me, sim } = await setUp({}, { properties: { maximumPacketSize: 400 } });
    assert.equal(await me.text("fire", { size: 5000 }), "é".repeat(5000));
    assert.match(me.packets.map(({ payload }) => String.fromCharCode(payload[0])).join(""), /^\++=$/);
    assertError(await me.ask(call("fire", { size: 5000, fails: true })), -32603, /Jammed/);
    assert.equal(`${me.packets.at(-2).payload}`, "!");
    assert.equal(await me.text("fire", { ms: 50 }), "fired 3");
    assert.doesNotMatch(sim.stderr(), /No connection/);
  });

  it("keeps long replies to several clients apart, each with its own Correlation Data", async () => {
    const { broker, me } = await setUp();
    const other = await started(mqttClient(broker.url, "mcp/other/resp"));
    const asked = [me, other, me].map((client, id) => {
      const properties = {
        responseTopic: `mcp/${client === me ? "me" : "other"}/resp`,
        correlationData: Buffer.of(id),
      };
      return client.ask(call("fire", { size: 100_000 }, id), { properties });
    });
    for (const [id, reply] of (await Promise.all(asked)).entries()) {
      assert.deepEqual([textOf(reply), reply.packet.properties.correlationData], ["é".repeat(100_000), Buffer.of(id)]);
    }
  });

  it("lets only its own client cancel a call, and ends a listen when its time is up", async () => {
    const { me } = await setUp();
    me.send(call("fire", { ms: 200 }, 1));
    me.send(notification("notifications/cancelled", { requestId: 1 }), { properties: { responseTopic: "mcp/x/resp" } });
    assert.equal(textOf(await me.take()), "fired 1");
    me.send(modern(request("subscriptions/listen", { notifications: { toolsListChanged: true } }, 2)));
    await me.take();
    await me.ask(call("hurry", {}, 3));
    assert.equal((await me.take(({ id }) => id === 2)).result.resultType, "complete");
  });

  it("holds a bounded amount for a flood of new clients", async () => {
    const { me, sim } = await setUp();
    async function flood(from: number, count: number) {
      for (let at = from; at < from + count; at++) {
        const options = { qos: 1, properties: { responseTopic: `mcp/client-${at}/resp` } };
        me.send(initialize(), options);
        me.send(notification("notifications/initialized"), options);
        me.send(notification("notifications/initialized"), { properties: { responseTopic: `mcp/stray-${at}/resp` } });
        me.send(call("fire", { ms: at % 3 }), { ...options, qos: 0 });
      }
      while ((await me.ask(call("fire", { ms: 50 }, from))).error);
      for (let at = 0; at < 40; at++) {
        await me.ask(initialize(), { qos: 1, properties: { correlationData: Buffer.of(at) } });
        me.send(initialize(), { qos: 1, properties: { responseTopic: `mcp/last-${at + 10}/resp` } });
      }
      await me.text("fired");
    }
    await flood(1000, 50);
    const before = await sim.heap();
    await flood(2000, 1000);
    await assertRecovered(sim, before);
  });

  it("is announced, has a will, and says goodbye when it closes", async () => {
    const { broker, me, sim } = await setUp();
    // Its reply follows the announcement to the broker.
    await me.text("fired");
    const watcher = await started(mqttClient(broker.url, "mcp/+/presence"));
    const { boot, ...presence } = await watcher.take();
    assert.deepEqual(
      [presence, watcher.packets[0].retain],
      [{ status: "online", name: "pump", version: "1.2.3" }, true],
    );
    broker.sessions.get("mcp-pump")!.socket.destroy();
    assert.deepEqual(await watcher.take(), { status: "offline" });
    assert.notEqual((await watcher.take(({ status }) => status === "online")).boot, boot);
    await me.ask(call("stop"));
    assert.deepEqual([await watcher.take(), await sim.exited], [{ status: "offline" }, 0]);
  });

  it("logs in with the broker's credentials, and says when they are wrong", async () => {
    const broker = await started(startBroker({ password: "s3cret" }));
    const command = (MQTT_PASSWORD: string) => ({
      env: { MQTT_USERNAME: "pump", MQTT_PASSWORD },
      args: ["--mqtt", broker.url],
    });
    await (await started(Promise.resolve(run(simCommand(command("other")))))).waitFor(/wrong user name or password/);
    await (await started(Promise.resolve(run(simCommand(command("s3cret")))))).waitFor(/Serving MCP through/);
  });

  const refusals: [string[], RegExp][] = [
    [["--mqtt", "mqtts://127.0.0.1:1"], /--engine node/],
    [["--mqtt", "mqtt://me:s3cret@127.0.0.1:1"], /MQTT_PASSWORD/],
    [["--mqtt", "mqtt://127.0.0.1:1", "--name", "a/b"], /cannot be in a topic/],
    [["--mqtt", "mqtt://127.0.0.1:1", "--name", "#", "--engine", "node"], /cannot be in a topic/],
  ];
  for (const [args, message] of refusals) {
    it(`does not start with ${args.join(" ")}`, async () => {
      const sim = run(simCommand({ args }));
      assert.notEqual(await sim.exited, 0);
      assert.match(sim.stderr(), message);
      assert.doesNotMatch(sim.stderr(), /s3cret/);
    });
  }
});
