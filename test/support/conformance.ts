import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { root } from "./sim";

export const SUITE = join(root, "node_modules/@modelcontextprotocol/conformance/dist/index.js");

export function node22(): string {
  if (parseInt(process.versions.node) >= 22) return process.execPath;
  const { MCP_XS_NODE22 } = process.env;
  assert.ok(
    MCP_XS_NODE22 && existsSync(MCP_XS_NODE22),
    `The suite needs Node 22, and this is ${process.version}. Set MCP_XS_NODE22 to the path of a Node 22 binary.`,
  );
  return MCP_XS_NODE22;
}
