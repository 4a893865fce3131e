// The feature suite over MQTT: version 5 on XS, and 3.1.1 through Aedes on Node.
import { overMqtt } from "./fixtures/features/mqtt-link";
import { featureSuite } from "./fixtures/features/suite/index";
import { startAedes, startBroker } from "./support/broker";

describe("features over MQTT 5 on xs", () => featureSuite(overMqtt(startBroker, 5), "xs"));
describe("features over MQTT 3.1.1 on node", () => featureSuite(overMqtt(startAedes, 4), "node"));
