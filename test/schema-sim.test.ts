// Schemas in a running server: what the build keeps, what a handler gets, and what bad input does to XS.
import assert from "node:assert/strict";
import { bundle } from "../cli/bundle";
import { appWith, callTool, scratchFile, nest, object } from "./support/schema";
import { engines, startSim, startStdio, type StdioSim } from "./support/sim";

const self = { $ref: "#/properties/value" };

/** A tool with the one argument `value`. */
function taking(name: string, value: object, run = `() => "valid"`) {
  return { name, inputSchema: object({ value }), run };
}

/** The keywords whose calls nest deepest, in alternatives that have to be tried again for the handler's value. */
const deepest = {
  anyOf: [
    { patternProperties: { "^é": { uniqueItems: true } }, additionalProperties: { multipleOf: 0.1 } },
    { required: ["none"], unevaluatedProperties: false },
  ],
};

const app = appWith("schemas", [
  { ...taking("deepest", deepest, "({ value }) => ({ structuredContent: value })"), outputSchema: deepest },
  {
    name: "open",
    inputSchema: object(
      { size: { type: "integer" }, at: object({ x: { default: [1] } }, { default: {} }) },
      { additionalProperties: { type: "object" } },
    ),
    run: `(args) => {
      const { size, at } = args;
      at.x.push(2);
      return JSON.stringify([size, at, [...args].map(([name, member]) => [name, member instanceof Map])]);
    }`,
  },
  taking("closed", object({ name: { type: "string", maxLength: 2 } }), "(args) => JSON.stringify(args)"),
  taking("step", { type: "number", multipleOf: 0.1 }),
  taking("letters", { type: "string", pattern: "^\\p{L}+$" }),
  taking("backtracks", { type: "string", pattern: "^(?!.*b$)(a+)+$" }),
  taking("unique", { type: "array", uniqueItems: true }),
  taking("map", { patternProperties: { "^n": { type: "integer" } }, unevaluatedProperties: false }),
  taking("json", {
    anyOf: [{ type: "number" }, { type: "array", items: self }, { type: "object", additionalProperties: self }],
  }),
  taking("doubles", { allOf: [{ items: self }, { items: self }] }),
  taking(
    "chain",
    nest(8, (inner) => ({ anyOf: [false, inner] }), { items: self }),
  ),
  {
    name: "constant",
    outputSchema: object({ pins: { type: "array", uniqueItems: true, items: { type: "integer" } } }),
    run: "((value) => () => value)(Object.freeze({ pins: Object.freeze([5, 4, 2]) }))",
  },
]);

for (const engine of engines) {
  describe(`schemas on ${engine}`, () => {
    let sim: StdioSim;
    const textOf = async (name: string, value: unknown) => (await callTool(sim, name, { value })).text;
    before(() => (sim = startStdio({ app, engine })));
    after(() => sim.stop());

    it("give a handler Maps, declared names and fresh defaults", async () => {
      for (let round = 0; round < 2; round++) {
        const { text } = await callTool(sim, "open", { size: 7, other: { a: 1 } });
        assert.equal(text, '[7,{"x":[1,2]},[["size",false],["other",true],["at",false]]]');
      }
      assert.equal(await textOf("closed", { name: "😀é", id: 1, value: 2 }), '{"value":{"name":"😀é"}}');
    });

    it("know decimals and Unicode properties", async () => {
      assert.equal(await textOf("step", 0.3), "valid");
      assert.equal(await textOf("step", 1e300), "valid");
      assert.match(await textOf("step", 0.1 + 0.2), /"value" must be a multiple of 0.1 \(multipleOf\)/);
      assert.equal(await textOf("letters", "Ωé字𐐀"), "valid");
      assert.match(await textOf("letters", "Ω😀"), /\(pattern\)/);
    });

    it("refuse an integer that may have been rounded", async () => {
      assert.equal(await textOf("map", { n: 2 ** 53 - 1 }), "valid");
      for (const n of [2 ** 53, -1e20]) assert.match(await textOf("map", { n }), /less than 2\^53/);
      assert.equal(await textOf("step", 1e20), "valid");
    });

    it("check a preloaded result", async () => {
      assert.equal((await callTool(sim, "constant", {})).text, '{"pins":[5,4,2]}');
    });

    it("stop the command at a mistake, and name the tool", async () => {
      const broken = startStdio({ app: appWith("broken", [taking("set_fan", { minimun: 0 })]), engine });
      assert.equal(await broken.exited, 1);
      assert.match(broken.stderr(), /tool "set_fan": inputSchema at \/properties\/value: "minimun" .* "minimum"\?/);
    });
  });
}

describe("bad input for a schema on XS", () => {
  const range = (count: number) => [...Array(count).keys()];
  // The message's own three levels leave 13.
  const deep = nest(13, (inner) => [inner]);
  let fresh = 0;
  const newNames = (count: number) => Object.fromEntries(range(count).map(() => [`n${fresh++}`, 1]));
  const cases: [string, string, () => unknown, RegExp][] = [
    ["8 KB that a pattern matches", "backtracks", () => "a".repeat(8000), /^valid/],
    ["8 KB that would make a pattern backtrack", "backtracks", () => `${"a".repeat(8000)}!`, /\(pattern\)/],
    ["8 KB of letters outside ASCII", "letters", () => "字".repeat(2660), /^valid/],
    ["the widest array of unique numbers", "unique", () => range(480), /^valid/],
    ["a repeat among many objects", "unique", () => [...range(65), 30].map((n) => ({ n })), /\(uniqueItems\)/],
    ["two equal deep items", "unique", () => [deep[0], deep[0]], /\(uniqueItems\)/],
    ["ever new names", "map", () => newNames(230), /^valid/],
    ["an 8 KB name", "map", () => ({ ["x".repeat(8000)]: 1 }), /^.{0,60}"value\.x{32}\.\.\." is not allowed/],
    ["the deepest and widest arrays", "json", () => nest(12, (inner) => [inner], range(400)), /^valid/],
    ["the deepest and widest objects", "json", () => nest(12, (inner) => ({ inner }), newNames(200)), /^valid/],
    ["a fault at the greatest depth", "json", () => nest(13, (inner) => [inner], "x"), /"value(\[0\]){13}" must be/],
    ["work that doubles at each level", "doubles", () => nest(12, (inner) => [inner], range(400)), /too much work/],
    ["a long chain at each level", "chain", () => nest(12, (inner) => [inner, range(30)]), /too deeply/],
  ];
  let sim: StdioSim;
  before(() => (sim = startStdio({ app })));
  after(() => sim.stop());

  for (const [title, name, makeValue, expected] of cases) {
    it(`${title} is answered, and leaves the heap as it was`, async () => {
      const figures = [];
      for (let round = 0; round < 3; round++) {
        assert.match((await callTool(sim, name, { value: makeValue() })).text, expected);
        assert.equal((await callTool(sim, "step", { value: 1 })).text, "valid");
        const { used, keys } = await sim.heap();
        figures.push({ used, keys });
      }
      assert.deepEqual(figures[2], figures[0]);
    });
  }
});

describe("the JavaScript stack on XS", () => {
  const params = { name: "deepest", arguments: { value: { é: [{ a: [1] }, { a: [2] }], ü: 0.3 } } };
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params };

  for (const [title, body] of Object.entries({ alone: call, "in a batch": [call] })) {
    it(`has room for the deepest validation of a call ${title}`, async () => {
      const sim = await startSim({ app });
      const headers = { "Content-Type": "application/json", "MCP-Protocol-Version": "2025-03-26" };
      const reply = await fetch(sim.url, { method: "POST", headers, body: JSON.stringify(body) })
        .then((response) => response.json())
        .catch(() => sim.exited.then(() => assert.fail(sim.stderr())))
        .finally(() => sim.stop());
      assert.deepEqual(JSON.parse([reply].flat()[0].result.content[0].text), params.arguments.value);
    });
  }
});

describe("a bundle for XS", () => {
  const bundleOf = (path: string) =>
    bundle({ entry: `export { default } from ${JSON.stringify(path)};`, engine: "xs" });

  it("has the keywords that its app uses, and neither the others nor the compiler", async () => {
    const program = await bundleOf(appWith("small", [taking("fan", { type: "integer", maximum: 100 })]));
    assert.match(program, /must be at most/);
    for (const absent of ["must be at least", "must match", "must not repeat", "src/schema/compile/"]) {
      assert.ok(!program.includes(absent), absent);
    }
  });

  it("keeps the compiler for an app that loads only on XS", async () => {
    const source = `
      import { defineServer, tool } from "mcp-xs";
      const maximum = ArrayBuffer.fromString("abc").byteLength;
      const inputSchema = { type: "object", properties: { value: { maximum } } };
      export default defineServer({ name: "xs", version: "1", tools: [tool({ name: "t", inputSchema, run() {} })] });`;
    const sim = startStdio({ app: scratchFile("xs-only.ts", source) });
    assert.match((await callTool(sim, "t", { value: 4 })).text, /must be at most 3/);
    await sim.stop();
  });

  it("refuses a schema that differs from one load to the next", async () => {
    const source = `
      import { defineServer, tool } from "mcp-xs";
      const inputSchema = { type: "object", title: String(Math.random()) };
      export default defineServer({ name: "xs", version: "1", tools: [tool({ name: "t", inputSchema, run() {} })] });`;
    const sim = startStdio({ app: scratchFile("unsteady.ts", source) });
    assert.notEqual(await sim.exited, 0);
    assert.match(sim.stderr(), /tool "t": inputSchema was not there when the app was built/);
  });
});
