// The shared access suite, over MQTT 5.
import assert from "node:assert/strict";
import { servingAgents } from "./fixtures/access/agents";
import { mixedSuite } from "./fixtures/access/mixed";
import { accessSuite } from "./fixtures/access/suite/index";
import { sharedLineSuite } from "./fixtures/access/suite/shared-line";
import { stackSuite } from "./fixtures/access/suite/stack";
import { overMqtt } from "./fixtures/features/mqtt-link";
import { startBroker } from "./support/broker";

const mqtt = overMqtt(startBroker, 5);

describe("access over MQTT 5 on xs", () => {
  accessSuite(mqtt, "xs");
  sharedLineSuite(mqtt, 1403);
  stackSuite(mqtt);
  mixedSuite(mqtt, "everything", 64, 51.5);
});

describe("a guard on a device that logs in to its broker", () => {
  const bench = servingAgents(mqtt, "guarded", { env: { MQTT_USERNAME: "device", MQTT_PASSWORD: "broker-password" } });

  it("redacts the broker's password", async () => {
    assert.equal(await (await bench.as("ann")).text("echo", { text: "broker-password" }), "[redacted]");
  });
});
