// The shared feature suite, over CoAP.
import { coap } from "./fixtures/features/coap-link";
import { featureSuite } from "./fixtures/features/suite/index";
import { engines } from "./support/sim";

for (const engine of engines) describe(`features over CoAP on ${engine}`, () => featureSuite(coap, engine));
