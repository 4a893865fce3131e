// Mistakes in an app stop it before it serves, and say what to change.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { engines, startStdio } from "./support/sim";

const withTool = (fields: string) => `tools: [tool({ name: "fan", run: () => "", ${fields} })]`;

const MISTAKES: [string, string, RegExp][] = [
  ["a misspelt field", withTool("inputschema: {}"), /tool "fan": "inputschema" is not a field.*inputSchema/],
  ["a missing handler", withTool("run: undefined"), /tool "fan": "run" must be a function/],
  ["a name with a space", withTool('name: "set fan"'), /tool "set fan": a name is/],
  ["arguments that are no object", withTool('inputSchema: { type: "string" }'), /tool "fan": inputSchema needs type/],
  [
    "a keyword that would not be enforced",
    withTool('inputSchema: { type: "object", properties: { a: { maximun: 3 } } }'),
    /tool "fan": inputSchema.*maximun/,
  ],
  ["two tools of one name", `tools: [1, 2].map(() => tool({ name: "fan", run() {} }))`, /Two tools are named "fan"/],
  ["a tool not made by tool()", 'tools: [{ name: "fan", run() {} }]', /make each .* with tool\(\)/],
  ["a wildcard origin", 'allowedOrigins: ["*"]', /"\*" is not an origin/],
  ["an unknown limit", "limits: { maxBody: 1 }", /"maxBody" is not a field.*maxBodyBytes/],
];

for (const engine of engines) {
  describe(`an app's mistakes on ${engine}`, () => {
    let folder: string;
    before(() => (folder = mkdtempSync(join(tmpdir(), "mcp-xs-app-"))));
    after(() => rmSync(folder, { recursive: true }));

    for (const [mistake, fields, message] of MISTAKES) {
      it(`stops at ${mistake}`, async () => {
        const app = join(folder, "app.ts");
        const definition = `export default defineServer({ name: "a", version: "1", ${fields} });`;
        writeFileSync(app, `import { defineServer, tool } from "mcp-xs";\n${definition}`);
        const sim = startStdio({ engine, app });
        sim.end();
        assert.deepEqual([await sim.nextLine(), await sim.exited], [undefined, 1]);
        assert.match(sim.stderr(), message);
      });
    }
  });
}
