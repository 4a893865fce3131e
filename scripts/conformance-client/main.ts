// `npm run conformance-client -- URL`: the conformance suite's client command. The client runs on XS, in 64 KB.
import { bundle } from "../../cli/bundle";
import { launch } from "../../cli/launch";
import { packagePath } from "../../cli/package";
import { DEFAULT_HEAP_BYTES } from "../../src/limits";
import type { Run } from "./program";

const [url] = process.argv.slice(2);
if (url === undefined) {
  console.error("Usage: npm run conformance-client -- URL");
  process.exit(2);
}
const run: Run = { url, context: process.env.MCP_CONFORMANCE_CONTEXT };
const entry = `export { default } from ${JSON.stringify(packagePath("scripts", "conformance-client", "program.ts"))};`;
const settings = { ...run, address: "127.0.0.1", port: 0, heapBytes: DEFAULT_HEAP_BYTES, verbose: false };
await launch("xs", await bundle({ entry, engine: "xs" }), settings);
