// Calls a second on four connections, with wrk as the client.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { root, type Running } from "../../test/support/sim";
import { needTool } from "./needs";
import { startOfficial } from "./official";
import { echo, httpRequest } from "./workload";

type Server = Running & { port: number };

const DISTINCT_CALLS = 1020;
/** The official SDK gains speed for about this long. */
const WARM_UP_SECONDS = 6;
const SECONDS = 2;
const ROUNDS = 5;

async function load({ port }: Server, seconds: number): Promise<number> {
  const folder = mkdtempSync(join(tmpdir(), "mcp-xs-bench-"));
  try {
    const calls = Array.from({ length: DISTINCT_CALLS }, (_, id) => echo(id));
    const fields = calls.flatMap((call) => [call.id, call.expected, httpRequest(call, port)]);
    writeFileSync(join(folder, "calls"), `${fields.join("\x01")}\x01`);
    const script = join(root, "scripts", "bench", "load.lua");
    const args = ["-t1", "-c4", `-d${seconds}s`, "-s", script, `http://127.0.0.1:${port}`, "--", join(folder, "calls")];
    const { stdout } = await promisify(execFile)("wrk", args);
    const [, right, failed, microseconds] = /right=(\d+) failed=(\d+) microseconds=(\d+)/.exec(stdout)!.map(Number);
    if (failed > 0 || right === 0) throw new Error(`${failed} calls failed, and ${right} got the right reply`);
    return (right / microseconds) * 1e6;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const median = (values: number[]): number => [...values].sort((a, b) => a - b)[values.length >> 1];

/** The rates of a server and of the official SDK. They take turns, so that both meet the same machine. */
export async function compareRates(start: () => Promise<Server>): Promise<{ ours: number; official: number }> {
  needTool("wrk");
  const servers = [await start(), await startOfficial()];
  try {
    const rates: number[][] = [[], []];
    for (const server of servers) await load(server, WARM_UP_SECONDS);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, server] of servers.entries()) rates[index].push(await load(server, SECONDS));
    }
    return { ours: median(rates[0]), official: median(rates[1]) };
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
  }
}
