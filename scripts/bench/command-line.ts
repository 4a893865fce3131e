// How long the `mcp-xs` command keeps its user waiting, in milliseconds.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { packagePath } from "../../cli/package";
import { run, type Running, startSim } from "../../test/support/sim";
import { Client } from "./client";
import { appWithTools } from "./memory";
import { median } from "./throughput";
import { echo } from "./workload";

const SERVING = /Serving MCP at http:\S+:(\d+)\/mcp/;
const BIN = packagePath("bin", "mcp-xs.js");
const TRIES = 3;

function simulate(cwd: string, args: string[], more = {}): Running {
  const env = { ...(process.env as Record<string, string>), ...more };
  return run({ command: process.execPath, args: [BIN, "sim", "app.ts", "--port=0", ...args], env, cwd });
}

async function inProject<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "mcp-xs-bench-"));
  writeFileSync(join(folder, "app.ts"), appWithTools(0));
  return work(folder).finally(() => rmSync(folder, { recursive: true }));
}

async function medianOf(tries: number, time: (at: number) => Promise<number>): Promise<number> {
  const times: number[] = [];
  for (let at = 0; at < tries; at++) times.push(await time(at));
  return median(times);
}

/** From now until the server that is announced next has answered a call. */
async function untilServed(announced: Promise<RegExpExecArray>): Promise<number> {
  const start = performance.now();
  const client = new Client(Number((await announced)[1]));
  await client.call(echo(1));
  const taken = performance.now() - start;
  await client.close();
  return taken;
}

function timeStart(folder: string, engine: string, env = {}): Promise<number> {
  const sim = simulate(folder, ["--engine", engine], env);
  return untilServed(sim.waitFor(SERVING)).finally(sim.stop);
}

/** With an empty cache, so it fetches and compiles XS. */
export const coldStart = (): Promise<number> =>
  inProject((folder) => timeStart(folder, "xs", { MCP_XS_CACHE: join(folder, "cache") }));

export const warmStart = (engine: string): Promise<number> =>
  inProject((folder) => medianOf(TRIES, () => timeStart(folder, engine)));

export const rebuildOnSave = (engine: string): Promise<number> =>
  inProject(async (folder) => {
    const sim = simulate(folder, ["--watch", "--engine", engine]);
    try {
      await untilServed(sim.waitFor(SERVING));
      return await medianOf(TRIES, (at) => {
        const announced = sim.waitFor(SERVING, sim.stderr().length);
        writeFileSync(join(folder, "app.ts"), appWithTools(at + 1));
        return untilServed(announced);
      });
    } finally {
      await sim.stop();
    }
  });

/** From starting `mcp-xs call` to its exit. */
export async function callCommand(): Promise<number> {
  const sim = await startSim({ engine: "node" });
  return medianOf(TRIES, async () => {
    const start = performance.now();
    const { stdout } = await promisify(execFile)(process.execPath, [BIN, "call", sim.url, "echo", "text=hello"]);
    if (stdout !== "hello\n") throw new Error(`mcp-xs call printed ${stdout}`);
    return performance.now() - start;
  }).finally(sim.stop);
}
