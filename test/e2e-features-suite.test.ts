// Resources, prompts, changes, questions and tasks: one suite, over each transport.
import { http, stdio } from "./fixtures/features/links";
import { featureSuite } from "./fixtures/features/suite/index";
import { engines } from "./support/sim";

for (const engine of engines) {
  describe(`features over HTTP on ${engine}`, () => featureSuite(http, engine));
  describe(`features over stdio on ${engine}`, () => featureSuite(stdio, engine));
}
