// The official JSON Schema Test Suite for 2020-12, on XS in the default heap, through tools/call.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { appWith, callTool, compileAsCommand } from "../support/schema";
import { startStdio, type StdioSim } from "../support/sim";

interface Group {
  file: string;
  description: string;
  schema: any;
  tests: { description: string; data: unknown; valid: boolean }[];
}

/** Every group that is left out. Each refers to a document that is not part of its schema. */
const NEED_REMOTE_DOCUMENTS = [
  "defs.json: validate definition against metaschema",
  "dynamicRef.json: strict-tree schema, guards against misspelled properties",
  "dynamicRef.json: tests for implementation dynamic anchor and reference link",
  "dynamicRef.json: $ref and $dynamicAnchor are independent of order - $defs first",
  "dynamicRef.json: $ref and $dynamicAnchor are independent of order - $ref first",
  "dynamicRef.json: $ref to $dynamicRef finds detached $dynamicAnchor",
  "ref.json: remote ref, containing refs itself",
];

function readSuite(): Group[] {
  const { MCP_XS_DATA } = process.env;
  assert.ok(
    MCP_XS_DATA,
    "Set MCP_XS_DATA to a folder whose json-schema-2020-12/ holds the JSON Schema Test Suite's draft2020-12 files.",
  );
  const folder = join(MCP_XS_DATA, "json-schema-2020-12");
  const groupsIn = (file: string): Group[] => JSON.parse(readFileSync(join(folder, file), "utf8"));
  return readdirSync(folder)
    .filter((file) => file.endsWith(".json"))
    .flatMap((file) => groupsIn(file).map((group) => ({ ...group, file })));
}

function argumentsWith(schema: any) {
  // An $id makes the schema a resource of its own, so that "#" still means its root.
  const value = typeof schema === "boolean" ? schema : { $id: "https://example.com/case", ...schema };
  return { type: "object", properties: { value }, required: ["value"] };
}

const titleOf = (group: Group) => `${group.file}: ${group.description}`;

describe("the JSON Schema Test Suite on XS", () => {
  const suite = readSuite();
  const groups = suite.filter((group) => !NEED_REMOTE_DOCUMENTS.includes(titleOf(group)));
  let sim: StdioSim;

  before(() => {
    const tools = groups.flatMap(({ schema }, at) => [
      { name: `in${at}`, inputSchema: argumentsWith(schema), run: `() => "valid"` },
      {
        name: `out${at}`,
        inputSchema: argumentsWith(true),
        outputSchema: schema,
        run: "({ value }) => ({ structuredContent: value })",
      },
    ]);
    sim = startStdio({ app: appWith("suite", tools) });
  });
  after(() => sim.stop());

  it("leaves out only the groups that are refused for a remote reference", () => {
    const leftOut = suite.filter((group) => !groups.includes(group));
    assert.deepEqual(leftOut.map(titleOf), NEED_REMOTE_DOCUMENTS);
    for (const { schema } of leftOut) assert.throws(() => compileAsCommand(schema, "case"), /needs a remote document/);
  });

  for (const file of new Set(groups.map((group) => group.file))) {
    const ofFile = groups.filter((group) => group.file === file);
    it(`${file}: ${ofFile.flatMap((group) => group.tests).length} cases, as input and as output`, async () => {
      for (const group of ofFile) {
        for (const { description, data, valid } of group.tests) {
          for (const way of ["in", "out"]) {
            const { text, isError } = await callTool(sim, way + groups.indexOf(group), { value: data });
            const label = `${group.description}: ${description} (${way}): ${text}`;
            assert.equal(!isError, valid, label);
            if (isError) assert.match(text, / \([$a-zA-Z]+\)$/, `refused by no keyword: ${label}`);
          }
        }
      }
    });
  }
});
