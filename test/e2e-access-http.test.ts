// The shared access suite, over HTTP.
import { accessSuite } from "./fixtures/access/suite/index";
import { http } from "./fixtures/features/links";
import { engines } from "./support/sim";

for (const engine of engines) describe(`access over HTTP on ${engine}`, () => accessSuite(http, engine));
