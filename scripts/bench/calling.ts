// What a device holds more when it is also a client.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startSim } from "../../test/support/sim";
import { Client } from "./client";
import { echo } from "./workload";

const env = { MCP_XS_PRELOADED: "" };

/** An app whose `echo` has the text echoed by the server at `url`, or without one by a promise of its own. */
function relay(url?: string): string {
  const transport = `http({ url: "${url}", token: "${"t".repeat(32)}", keepAliveMs: 60000 })`;
  const client = `(server.client ??= createClient({ name: "relay", version: "1.0.0", transport: ${transport} }))`;
  const echoed = url ? `(await ${client}.callTool("echo", { text })).content[0].text` : "text";
  return `import { defineServer, tool } from "mcp-xs";
    import { createClient } from "mcp-xs/client";
    import { http } from "mcp-xs/client-http";
    const inputSchema = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
    const echo = tool({ name: "echo", inputSchema, run: async ({ text }, { server }) => ${echoed} });
    export default defineServer({ name: "relay", version: "1.0.0", tools: [echo] });`;
}

async function usedAfterCalls(source: string): Promise<number> {
  const folder = mkdtempSync(join(tmpdir(), "mcp-xs-bench-"));
  writeFileSync(join(folder, "app.ts"), source);
  const sim = await startSim({ app: join(folder, "app.ts"), env });
  try {
    const client = new Client(sim.port);
    for (let id = 0; id < 100; id++) await client.call(echo(id));
    return (await sim.heap()).used;
  } finally {
    await sim.stop();
    rmSync(folder, { recursive: true });
  }
}

/** After 100 calls, with its connection still open and its options counted. */
export async function clientResidentBytes(): Promise<number> {
  const far = await startSim({ env });
  try {
    return (await usedAfterCalls(relay(far.url))) - (await usedAfterCalls(relay()));
  } finally {
    await far.stop();
  }
}
