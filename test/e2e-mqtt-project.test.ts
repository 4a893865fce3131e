// The `mqtt` transport in a project's settings.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { boardNamed } from "../boards/catalog/index";
import { mainModule, secretsFor } from "../cli/firmware/main-module";
import { bundleEntry, importsOf } from "../cli/firmware/project";
import { findProject } from "../cli/project/project";
import { startBroker, startMqttSim } from "./support/broker";
import { importDeviceCode } from "./support/device-code";
import { ACTUATOR, stopping } from "./support/mqtt";
import { root, run, simCommand } from "./support/sim";

describe("MQTT in a project", () => {
  const started = stopping();
  let folder: string;
  beforeEach(() => (folder = mkdtempSync(join(tmpdir(), "mcp-xs-mqtt-"))));
  afterEach(() => rmSync(folder, { recursive: true }));

  function project(mqtt: string) {
    writeFileSync(join(folder, "app.ts"), `export { default } from ${JSON.stringify(root + ACTUATOR)};`);
    writeFileSync(join(folder, ".env"), "WIFI_SSID=net\nMQTT_USERNAME=me\nMQTT_PASSWORD=s3cret\n");
    writeFileSync(
      join(folder, "mcp-xs.yaml"),
      `version: 1\nname: fan\nboard: esp32\ntransports:\n  mqtt: { ${mqtt} }\n`,
    );
    return findProject(join(folder, "app.ts"));
  }

  it("gives the credentials in .env to its own broker, and to no other", async () => {
    const own = await started(startBroker({ password: "s3cret" }));
    const other = await started(startBroker({ password: "s3cret" }));
    await project(`url: "${own.url}"`);
    const app = join(folder, "app.ts");
    assert.equal((await started(startMqttSim(own.url, { app }))).topic, "mcp/fan/req");
    const stray = await started(Promise.resolve(run(simCommand({ app, args: ["--mqtt", other.url] }))));
    await stray.waitFor(/wrong user name or password/);
  });

  it("builds only with a token or the word that the broker's rules will do, and with the board's resolver", async () => {
    await assert.rejects(secretsFor((await project('url: "mqtt://b.local"'))!), /no MCP_XS_TOKEN/);
    const trusting = (await project('url: "mqtt://b.local", trustBrokerAccessRules: true'))!;
    assert.deepEqual(await secretsFor(trusting), {
      ssid: "net",
      password: "",
      mqttUsername: "me",
      mqttPassword: "s3cret",
    });
    const main = await bundleEntry(mainModule(trusting.settings, boardNamed("esp32")), trusting.settings.app);
    assert.ok(importsOf(main).includes("embedded:x-mcp-xs/resolve"));
    assert.doesNotMatch(main, /mcpXsHost|s3cret|tcp\/tls|HTTP\/1\.1/);
  });

  it("explains a mistake", async () => {
    await assert.rejects(project('url: "mqtt://me:pw@b"'), /line 5: .*MQTT_PASSWORD/);
    await assert.rejects(project(""), /transports\.mqtt\.url is missing/);
    const { settings } = (await project('url: "mqtts://b"'))!;
    assert.throws(() => mainModule(settings, boardNamed("esp32")), /ca: FILE/);
  });

  it("does not open without a token for a broker elsewhere", async () => {
    const { mqtt } = await importDeviceCode("transports/mqtt/index.ts");
    // This server has no timer, so nothing could connect even if the check were missing.
    assert.throws(() => mqtt({ url: "mqtt://broker.invalid" }).open({ localOnly: true }), /needs a token/);
  });
});
