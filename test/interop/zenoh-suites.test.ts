// The shared feature and access suites, through Eclipse's Zenoh.
import { mixedSuite } from "../fixtures/access/mixed";
import { accessSuite } from "../fixtures/access/suite/index";
import { sharedLineSuite } from "../fixtures/access/suite/shared-line";
import { stackSuite } from "../fixtures/access/suite/stack";
import { featureSuite } from "../fixtures/features/suite/index";
import { overZenoh } from "../fixtures/features/zenoh-link";

describe("features over zenoh on xs", () => featureSuite(overZenoh, "xs"));
describe("features over zenoh on node", () => featureSuite(overZenoh, "node"));

describe("access over zenoh on xs", () => {
  accessSuite(overZenoh, "xs");
  sharedLineSuite(overZenoh, 1);
  stackSuite(overZenoh);
  mixedSuite(overZenoh, "everything", 64, 51.5);
});
