// RAM figures, from the 32-bit program that the SDK preloaded, in a heap whose slots and chunks are both fixed.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { type Running, type Sim, startSim } from "../../test/support/sim";
import { serveSetup, type Setup } from "./access";
import { Client } from "./client";
import type { Route } from "./instructions";
import { needSdk } from "./needs";
import { preloadedDemo } from "./preloaded";
import { echo } from "./workload";

const SLOT_BYTES = 16;
const POINTER_BYTES = 4;
const CALLS = 1020;

export interface Heap {
  slots: number;
  chunkBytes: number;
}

const ROOMY: Heap = { slots: 2048, chunkBytes: 32 * 1024 };

export const totalOf = ({ slots, chunkBytes }: Heap): number => slots * SLOT_BYTES + chunkBytes;

/** Serves the workload on several connections in turn, then calls `after` while they are open. */
async function serving<T>(
  { heap, connections, app }: { heap: Heap; connections: number; app?: string },
  after: (sim: Sim, clients: Client[]) => Promise<T>,
): Promise<T> {
  needSdk();
  const env = { ...(app ? { MCP_XS_PRELOADED: "32" } : await preloadedDemo(32)), MCP_XS_SLOTS: `${heap.slots}` };
  const sim = await startSim({ app, env, args: ["--heap", `${totalOf(heap)}`] });
  try {
    const clients = Array.from({ length: connections }, () => new Client(sim.port));
    for (let id = 0; id < CALLS; id++) await clients[id % connections].call(echo(id));
    return await after(sim, clients);
  } finally {
    await sim.stop();
  }
}

/** All that is live in the heap after a collection, and the table of preloaded things that can be written. */
export function residentBytes(keepOpen: boolean, app?: string): Promise<number> {
  return serving({ heap: ROOMY, connections: 4, app }, async (sim, clients) => {
    if (!keepOpen) await Promise.all(clients.map((client) => client.close()));
    return liveBytes(sim);
  });
}

async function liveBytes(sim: Sim): Promise<number> {
  await sim.heap();
  const [, slots, chunkBytes, aliases] = (await sim.waitFor(/live: slots=(\d+) chunks=(\d+) aliases=(\d+)/)).map(
    Number,
  );
  return totalOf({ slots, chunkBytes }) + aliases * POINTER_BYTES;
}

/** As `residentBytes`, for an app with access layers. The audit trail is full by then. */
export async function residentBytesWith(setup: Setup): Promise<number> {
  needSdk();
  const env = { MCP_XS_PRELOADED: "32", MCP_XS_SLOTS: `${ROOMY.slots}` };
  const { host, client, call } = await serveSetup(setup, { env, args: ["--heap", `${totalOf(ROOMY)}`] });
  try {
    for (let id = 0; id < CALLS; id++) await call(echo(id));
    await client.close();
    return await liveBytes(host);
  } finally {
    await host.stop();
  }
}

/** An app with `echo` and `count` more tools, each with its own name, schema and handler. */
export function appWithTools(count: number): string {
  const define = (name: string, argument: string): string => `tool({
    name: "${name}",
    description: "Return ${argument} unchanged",
    inputSchema: { type: "object", properties: { ${argument}: { type: "string" } }, required: ["${argument}"] },
    run: ({ ${argument} }) => ${argument},
  })`;
  const tools = [define("echo", "text"), ...Array.from({ length: count }, (_, at) => define(`tool${at}`, `text${at}`))];
  return `import { defineServer, tool } from "mcp-xs";
    export default defineServer({ name: "tools", version: "1.0.0", tools: [${tools.join(", ")}] });`;
}

export async function bytesPerTool(): Promise<number> {
  const more = 100;
  const folder = mkdtempSync(join(tmpdir(), "mcp-xs-bench-"));
  const residentWith = (count: number): Promise<number> => {
    writeFileSync(join(folder, "app.ts"), appWithTools(count));
    return residentBytes(false, join(folder, "app.ts"));
  };
  try {
    return ((await residentWith(more)) - (await residentWith(0))) / more;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The least multiple of `step` that passes, given that `enough` does. */
async function least(enough: number, step: number, passes: (size: number) => Promise<boolean>): Promise<number> {
  let [low, high] = [0, enough / step];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (await passes(middle * step)) high = middle;
    else low = middle;
  }
  return high * step;
}

/** The fewest slots that serve the workload, then the fewest chunk bytes that serve it with those slots. */
export async function smallestHeap(connections: number): Promise<Heap> {
  await preloadedDemo(32);
  const serve = (heap: Heap): Promise<boolean> => serving({ heap, connections }, async () => true);
  const serves = (heap: Heap): Promise<boolean> => serve(heap).catch(() => false);
  // With many more chunks the limits would be wider, and the server would need fewer slots than it does in the end.
  const enough = { slots: 1024, chunkBytes: connections * 4096 };
  const slots = await least(enough.slots, 4, (count) => serves({ ...enough, slots: count }));
  const chunkBytes = await least(enough.chunkBytes, 64, (count) => serves({ slots, chunkBytes: count }));
  // If no size passed, this throws the reason.
  await serve({ slots, chunkBytes });
  return { slots, chunkBytes };
}

async function usedBy(host: Running, work?: () => Promise<void>): Promise<number> {
  try {
    await work?.();
    return (await host.heap()).used;
  } finally {
    await host.stop();
  }
}

/** What a server with HTTP holds more when it also has the transport of this route, connected and at rest after serving. */
export async function addedBytes(route: Route, env: Record<string, string>): Promise<number> {
  const { host, call } = await route({ env, args: ["--port", "0"] });
  const both = await usedBy(host, async () => {
    for (let id = 0; id < 100; id++) await call(echo(id));
    // The last client is remembered for a second.
    await delay(1500);
  });
  return both - (await usedBy(await startSim({ env })));
}
