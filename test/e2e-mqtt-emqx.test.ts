// EMQX's "MCP over MQTT", step by step as its specification has it.
import assert from "node:assert/strict";
import { emqxSuite } from "./fixtures/emqx-suite";
import { startBroker, startMqttSim } from "./support/broker";
import { ACTUATOR, stopping } from "./support/mqtt";

describe("EMQX's binding on xs", () => emqxSuite(startBroker, "xs"));
describe("EMQX's binding on node", () => emqxSuite(startBroker, "node"));

describe("EMQX's binding", () => {
  const started = stopping();

  it("takes the name that the broker suggests", async () => {
    const { url } = await started(startBroker({ properties: { userProperties: { "MCP-SERVER-NAME": "farm/pump" } } }));
    const { topic } = await started(startMqttSim(url, { app: ACTUATOR, args: ["--mqtt-emqx"] }));
    assert.equal(topic, "$mcp-server/pump/farm/pump");
  });
});
