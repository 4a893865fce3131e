// src/schema on Node. It has to be bundled, as it is for an app, to get Node's engine primitives.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { bundle } from "../../cli/bundle";
import type * as Api from "../../src/schema/index";
import type { StdioSim } from "./sim";

const folder = mkdtempSync(join(tmpdir(), "mcp-xs-test-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/** Writes a file that lasts as long as the tests, and returns its path. */
export function scratchFile(name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const entry = `export * from "./src/schema/index"; export { compile } from "./src/schema/compile/compile";`;
const program = scratchFile("schema.mjs", await bundle({ entry, engine: "node" }));
const { console } = globalThis;

/** `compileSchema` is what plain mcconfig runs; `compileAsCommand` also expands Unicode properties. */
export const {
  compile: compileSchema,
  compileSchema: compileAsCommand,
  readValue,
  checkValue,
  SchemaViolation,
} = (await import(pathToFileURL(program).href)) as typeof Api & { compile: typeof Api.compileSchema };

// The bundle has pointed the console at standard error.
globalThis.console = console;

/** A copy of a JSON value as the server hands it to `readValue` on XS. */
export function asReceived(schema: Api.Schema, value: any): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => asReceived(schema, item));
  const members = Object.entries(value).map(([name, member]) => [name, asReceived(schema, member)] as const);
  return schema.exact ? new Map(members) : Object.fromEntries(members.filter(([name]) => schema.names.includes(name)));
}

/** The message of the violation that an action throws, if it does. */
export function violationOf(action: () => unknown): string | undefined {
  try {
    action();
    return undefined;
  } catch (error) {
    if (error instanceof SchemaViolation) return error.message;
    throw error;
  }
}

/** Writes an app with one tool for each definition, given as JSON data, and returns its path. `run` is source text. */
export function appWith(name: string, tools: { name: string; run: string; [field: string]: unknown }[]): string {
  const declarations = tools.map(
    ({ run, ...fields }) => `tool({ ...JSON.parse(${JSON.stringify(JSON.stringify(fields))}), run: ${run} })`,
  );
  const source = `
    import { defineServer, tool } from "mcp-xs";
    const tools = [];
    ${declarations.map((declaration) => `tools.push(${declaration});`).join("\n")}
    export default defineServer({ name: "schemas", version: "1.0.0", tools });`;
  return scratchFile(`${name}.ts`, source);
}

/** The result of a tools/call. */
export async function callTool(sim: StdioSim, name: string, args: unknown) {
  sim.send({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } });
  const line = await sim.nextLine();
  const result = line && JSON.parse(line).result;
  assert.ok(result, `${name} gave no result: ${line ?? sim.stderr()}`);
  return { text: result.content[0].text, isError: result.isError === true };
}

export const object = (properties: any, more: any = {}) => ({ type: "object", properties, ...more });

export function nest(depth: number, wrap: (inner: any) => any, core: unknown = 0): any {
  return depth === 0 ? core : wrap(nest(depth - 1, wrap, core));
}
