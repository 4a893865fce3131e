// MQTT against Debian's Mosquitto and its command-line clients.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { emqxSuite } from "../fixtures/emqx-suite";
import { overMqtt } from "../fixtures/features/mqtt-link";
import { featureSuite } from "../fixtures/features/suite/index";
import { startMosquitto, startMqttSim } from "../support/broker";
import { ACTUATOR, mqttClient, stopping } from "../support/mqtt";
import { call, textOf } from "../support/peer";
import { root, run, simCommand } from "../support/sim";

const shell = async (script: string, cwd = root) =>
  (await promisify(execFile)("bash", ["-ec", script], { cwd, timeout: 30_000 })).stdout;

describe("features over Mosquitto with MQTT 5 on xs", () => featureSuite(overMqtt(startMosquitto, 5), "xs"));
describe("features over Mosquitto with MQTT 5 at QoS 1 on node", () =>
  featureSuite(overMqtt(startMosquitto, 5, 1), "node"));
describe("EMQX's binding over Mosquitto", () => emqxSuite(startMosquitto, "xs"));

describe("Mosquitto", () => {
  const started = stopping();
  let folder: string;
  before(() => (folder = mkdtempSync(join(tmpdir(), "mcp-xs-mqtt-"))));
  after(() => rmSync(folder, { recursive: true }));

  it("passes the commands in the docs", async () => {
    const { url, port } = await started(startMosquitto());
    await started(startMqttSim(url, { args: ["--name", "pump"] }));
    const outputs = [];
    for (const [, script] of readFileSync(join(root, "docs/mqtt.md"), "utf8").matchAll(
      /```sh\n(mosquitto_[^]*?)```/g,
    )) {
      outputs.push(JSON.parse(await shell(script.replaceAll("-p 1883", `-p ${port}`))));
    }
    assert.deepEqual([textOf(outputs[0]), textOf(outputs[1]), outputs[2].status], ["hello", "hello", "online"]);
  });

  it("runs no retained request, survives a restart, and leaves a will", async () => {
    const first = await started(startMosquitto());
    const early = await started(mqttClient(first.url));
    await early.client.publishAsync("mcp/pump/req/me", JSON.stringify(call("fire")), { retain: true, qos: 1 });
    const sim = await started(startMqttSim(first.url, { app: ACTUATOR }));
    early.send(call("fire"), { retain: true });
    assert.equal(textOf(await early.ask(call("fire", {}, 2), { qos: 1 })), "fired 1");
    const online = sim.waitFor(/Serving MCP/, sim.stderr().length);
    await first.stop();
    const second = await started(startMosquitto({ port: first.port }));
    await online;
    const me = await started(mqttClient(second.url));
    assert.equal(textOf(await me.ask(call("fire", {}, 2), { qos: 1 })), "fired 1");
    await me.client.subscribeAsync("mcp/pump/presence");
    assert.equal((await me.take()).status, "online");
    await sim.stop();
    assert.deepEqual(await me.take(), { status: "offline" });
  });

  it("takes credentials over TLS, and is refused for another name or authority", async () => {
    const key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    await shell(
      `openssl req -x509 ${key} -subj /CN=authority -keyout ca.key -out ca.pem
      openssl req -x509 ${key} -subj /CN=broker -addext subjectAltName=DNS:localhost -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem
      mosquitto_passwd -c -b passwords pump s3cret`,
      folder,
    );
    const settings = [`certfile ${folder}/cert.pem`, `keyfile ${folder}/key.pem`, `password_file ${folder}/passwords`];
    const { port } = await started(startMosquitto({ settings }));
    const env = { MQTT_USERNAME: "pump", MQTT_PASSWORD: "s3cret" };
    const ca = ["--mqtt-ca", join(folder, "ca.pem")];
    const url = `mqtts://localhost:${port}`;
    const start = (args: string[], more = {}) =>
      started(
        Promise.resolve(run(simCommand({ engine: "node", env: { ...env, ...more }, args: ["--mqtt", ...args] }))),
      );
    await (await start([url])).waitFor(/No connection.*certificate/);
    await (await start([`mqtts://127.0.0.1:${port}`, ...ca])).waitFor(/No connection.*altnames/);
    await (await start([url, ...ca], { MQTT_PASSWORD: "other" })).waitFor(/No connection.*password/);
    await started(startMqttSim(url, { app: ACTUATOR, engine: "node", env, args: ca }));
    const me = await started(
      mqttClient(url, undefined, { ca: readFileSync(ca[1]), username: "pump", password: "s3cret" }),
    );
    assert.equal(await me.text("fire", { size: 50_000 }), "é".repeat(50_000));
  });
});
