// What the access layers cost: the workload from an agent with a token, on an app that has only `echo` and the layers.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CAPABILITY_KEY } from "../../src/features/access/wire";
import { root, type Sim, type SimOptions, startSim } from "../../test/support/sim";
import { Client } from "./client";
import type { Route } from "./instructions";
import { type Call, checkReply, echo, type Result } from "./workload";

const OWNER_TOKEN = "0123456789abcdef0123456789abcdef";
const AGENT_TOKEN = "fedcba9876543210fedcba9876543210";

const ROLES = 'roles({ roles: { user: { tools: ["echo"] } }, agents: { bench: "user" } })';
const GOVERNOR = 'governor({ agents: { "*": { calls: 1_000_000, atOnce: 4 } } })';
const SAVERS = ["compactTools", "notModified", "resourceCache()", "resultLinks()"];

export const SETUPS = {
  token: { title: "the token only", layers: [] },
  roles: { title: "roles", layers: [ROLES] },
  governed: { title: "roles, governor and audit", layers: [ROLES, GOVERNOR, "audit()"] },
  capabilities: { title: "roles and capabilities", layers: [ROLES, "capabilities()"] },
  everything: {
    title: "every access layer",
    layers: [ROLES, GOVERNOR, "audit()", "capabilities()", "guard()", "metrics", ...SAVERS],
  },
} satisfies Record<string, { title: string; layers: string[] }>;

export type Setup = keyof typeof SETUPS;

function appOf(setup: Setup): string {
  const { layers } = SETUPS[setup];
  const file = join(root, ".cache", "bench", `access-${setup}.ts`);
  mkdirSync(join(file, ".."), { recursive: true });
  writeFileSync(
    file,
    `import { defineServer, tool } from "mcp-xs";
    import { ${layers.map((layer) => layer.split("(")[0]).join(", ")} } from "mcp-xs/access";
    const inputSchema = { type: "object", properties: { text: { type: "string" } }, required: ["text"] } as const;
    const echo = tool({ name: "echo", description: "Return the text unchanged", inputSchema, run: ({ text }) => text });
    export default defineServer({ name: "mcp-xs-demo", version: "1.0.0", tools: [echo], extensions: [${layers}] });`,
  );
  return file;
}

/** Serves a setup, and returns what makes a checked call to it. */
export async function serveSetup(
  setup: Setup,
  options: SimOptions,
): Promise<{ host: Sim; client: Client; call(call: Call): Promise<Result> }> {
  const layers: string[] = SETUPS[setup].layers;
  const agent = layers.length ? ["--agent", `bench=${AGENT_TOKEN}`] : [];
  const args = ["--token", OWNER_TOKEN, ...agent, ...(options.args ?? [])];
  const host = await startSim({ ...options, app: appOf(setup), args });
  const client = new Client(host.port);
  const token = layers.length ? AGENT_TOKEN : OWNER_TOKEN;
  let capability: string | undefined;
  if (layers.includes("capabilities()")) {
    const body = echo(0).body.replace("tools/call", "tools/list");
    const { result } = JSON.parse(await client.send({ ...echo(0), token, method: "tools/list", body }));
    capability = result.tools[0]._meta[CAPABILITY_KEY];
  }
  async function call(made: Call): Promise<Result> {
    const body = capability ? made.body.replace('"_meta":{', `$&"${CAPABILITY_KEY}":"${capability}",`) : made.body;
    const reply = await client.send({ ...made, token, body });
    const result = checkReply(made, reply);
    capability &&= JSON.parse(reply).result._meta[CAPABILITY_KEY];
    return result;
  }
  return { host, client, call };
}

export const withAccess =
  (setup: Setup): Route =>
  (options) =>
    serveSetup(setup, options);
