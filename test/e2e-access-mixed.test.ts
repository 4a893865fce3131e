// The layers under a mixed load, in each size of heap.
import { mixedSuite } from "./fixtures/access/mixed";
import { stackSuite } from "./fixtures/access/suite/stack";
import { http } from "./fixtures/features/links";

describe("access over HTTP on xs", () => {
  stackSuite(http);
  mixedSuite(http, "everything", 64, 51.5);
  mixedSuite(http, "everything", 32, 20);
  mixedSuite(http, "lean", 16, 12.5);
});
