// The shared access suite, over CoAP.
import { mixedSuite } from "./fixtures/access/mixed";
import { accessSuite } from "./fixtures/access/suite/index";
import { sharedLineSuite } from "./fixtures/access/suite/shared-line";
import { stackSuite } from "./fixtures/access/suite/stack";
import { coap } from "./fixtures/features/coap-link";

describe("access over CoAP on xs", () => {
  accessSuite(coap, "xs");
  sharedLineSuite(coap);
  stackSuite(coap);
  mixedSuite(coap, "everything", 64, 51.5);
});
