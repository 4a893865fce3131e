import assert from "node:assert/strict";
import { build } from "esbuild";
import { type Program, runProgram } from "./support/host";
import { root } from "./support/sim";

describe("the XS host as a board", () => {
  let program: Program;
  const start = (name: string, options = {}) => (program = runProgram("xs", "machine", name, options));
  afterEach(() => program.stop());

  async function assertAborts(name: string, why: RegExp, options = {}) {
    assert.equal(await start(name, options).exited, 70);
    assert.match(program.stderr(), /^mcp-xs: XS abort: /m);
    assert.match(program.stderr(), why);
  }

  it("has a board's strings, and treats loaded objects as preloaded ones, at no cost in heap", async () => {
    const [line] = await start("board", { heap: 8192 }).waitFor(/^{.*}$/m);
    assert.deepEqual(JSON.parse(line), {
      base64: "-_8",
      emoji: 1,
      propertyEscape: "SyntaxError",
      stringify: "TypeError",
      map: [1, "TypeError"],
      bytes: "TypeError",
      override: "TypeError",
      writable: [1, 2, 2],
      large: "item 19999",
    });
  });

  it("aborts on the key leak, and not when JSON.parse has a list of names", async () => {
    await assertAborts("leakKeys", /memory full.* \d{4} property names/);
    assert.equal(await start("filterKeys").exited, 0);
  });

  it("aborts on deep JSON, as soon as a collection would not fit", () =>
    assertAborts("nest", /native stack overflow.* to collect garbage/));
  it("aborts on a collection that takes more than its share of the native stack, wherever it starts", () =>
    assertAborts("collectDeepData", /native stack overflow/));
  it("aborts on wide JSON", () => assertAborts("widen", /memory full[^]*at JSON.parse/));
  it("aborts on deep recursion", () => assertAborts("recurse", /JavaScript stack overflow/));
  it("aborts on a write to a loaded generator", () => assertAborts("resumeLoadedGenerator", /write to flash/));

  it("fits a short-lived allocation to the byte", async () => {
    const env = { MCP_XS_EXACT_PEAK: "1" };
    await start("briefly", { env }).waitFor(/done/);
    const { used, peak } = await program.heap();
    await program.stop();
    assert.ok(used < 1000 && peak > 20000, `${used} used, ${peak} at the peak`);
    await start("briefly", { heap: peak }).waitFor(/done/);
    await program.stop();
    await assertAborts("briefly", /memory full/, { heap: peak - 1 });
  });

  it("counts memory as a 32-bit build of the engine does", async () => {
    // With CC="cc -m32" this test reads the engine's own sizes, which is where the figures come from.
    const costs = {
      "a buffer of 1,001 bytes": 1060,
      "a string of 1,001 bytes": 1012,
      "a filled array of 100": 1640,
      "a parsed array of 100": 1640,
      "50 split strings": 1468,
      "a Map of 100": 5896,
      "an object with a new name": 76,
      "a RegExp": 332,
      "a BigInt": 40,
      "a waiting async call": 1112,
      "a string literal": 0,
    };
    async function keepNext(index: number) {
      program.child.stdin.write("x");
      await program.waitFor(RegExp(`kept ${index}\n`));
      return program.heap();
    }
    start("keep");
    const first = await keepNext(0);
    let last = first;
    for (const [index, [name, cost]] of Object.entries(costs).entries()) {
      const heap = await keepNext(index + 1);
      assert.equal(heap.used - last.used, cost, name);
      last = heap;
    }
    assert.equal(last.keys - first.keys, 1);
  });
});

describe("the engine primitives", () => {
  it("have the same names on Node as on XS", async () => {
    const [xs, node] = await Promise.all(
      ["src/engine.ts", "host-sim/node/engine.ts"].map(async (file) => {
        const { metafile } = await build({ entryPoints: [root + file], format: "esm", write: false, metafile: true });
        return Object.values(metafile.outputs)[0].exports;
      }),
    );
    assert.ok(xs.includes("decodeText"));
    assert.deepEqual(node, xs);
  });
});
