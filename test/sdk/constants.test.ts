import assert from "node:assert/strict";
import { restoreConstants } from "../../cli/firmware/constants";

describe("a bundle's top-level variables", () => {
  it("become constants if they get a value once", () => {
    const bundle = "var a = `\nvar b = 1`;\nvar { c, d: [e] } = a;\na.length = 0;\nfunction f() { var g = 1; }";
    assert.equal(restoreConstants(bundle), bundle.replace("var a", "const a").replace("var {", "const {"));
  });

  it("stay as they are otherwise", () => {
    const writes = [
      "a = 2",
      "a++",
      "a ??= 2",
      "[, ...a] = []",
      "({ b: a = 1 } = {})",
      "for (a of []);",
      "for (a in {});",
    ];
    const others = ["var a;", "var a = 1;\nvar a = 2;", "var E = ((E2) => E2)(E || {});"];
    for (const bundle of [...writes.map((write) => `var a = 1;\nfunction f() { ${write} }`), ...others]) {
      assert.equal(restoreConstants(bundle), bundle);
    }
  });
});
