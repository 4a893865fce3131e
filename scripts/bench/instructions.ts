// Counts the XS host's user-space instructions with callgrind.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { root, type Running, type SimOptions, startSim, startStdio } from "../../test/support/sim";
import { Client } from "./client";
import { needTool } from "./needs";
import { type Call, checkReply, type Result, type Workload } from "./workload";

/** A running host, and a way to make one checked call to it. */
export interface Caller {
  host: Running;
  call(call: Call): Promise<Result>;
}

export type Route = (options: SimOptions) => Promise<Caller>;

export const keptAlive: Route = async (options) => {
  const host = await startSim(options);
  const client = new Client(host.port);
  return { host, call: (call) => client.call(call) };
};

/** Accepting and closing the connection count too. */
export const newConnection: Route = async (options) => {
  const host = await startSim(options);
  return {
    host,
    async call(call) {
      const client = new Client(host.port);
      const result = await client.call(call);
      await client.close();
      return result;
    },
  };
};

export const overStdio: Route = async (options) => {
  const host = startStdio(options);
  return {
    host,
    async call(call) {
      host.send(`${call.body}\n`);
      return checkReply(call, await host.nextLine());
    },
  };
};

const FUNCTIONS_SHOWN = 45;
/** These are under way all through a dump, and callgrind_annotate charges them with the whole of it. */
const OUTERMOST = /^(__libc_start|\(below|0x|main$|run$)/;

/** What is measured: one request, or the few that belong together. */
export type Step = (call: Caller["call"], id: number) => Promise<unknown>;

/** How many steps warm up, and how many make the short and the long run. */
export type Runs = readonly [warmUp: number, short: number, long: number];

/** One running server, and what each kind of step costs it. */
export interface Meter {
  /** With `profile`, it keeps callgrind's in .cache/bench under that name, and prints it by function. */
  measure(step: Step, runs: Runs, profile?: string): Promise<number>;
  stop(): Promise<void>;
}

/** Returns what makes a number of steps, each with an id of its own. */
export function stepper(call: Caller["call"]): (step: Step, count: number) => Promise<void> {
  let id = 1000;
  return async (step, count) => {
    for (let made = 0; made < count; made++) await step(call, id++);
  };
}

/** Counts the instructions of one more step: the difference between a long and a short run, over that in steps. */
export async function instructionMeter(route: Route, options: SimOptions): Promise<Meter> {
  needTool("valgrind");
  const folder = mkdtempSync(join(tmpdir(), "mcp-xs-bench-"));
  // Asking for the heap figures ends one of callgrind's dumps and starts the next from a collected heap.
  const wrapper = `valgrind -q --tool=callgrind --dump-before=heapReport --callgrind-out-file=${folder}/dump`;
  const { host, call } = await route({ ...options, env: { ...options.env, MCP_XS_HOST_WRAPPER: wrapper } });
  const repeat = stepper(call);
  let dumps = 0;
  async function dumpAfter(step: Step, count: number): Promise<string> {
    await repeat(step, count);
    await host.heap();
    return join(folder, `dump.${++dumps}`);
  }
  return {
    async measure(step, [warmUp, short, long], profile) {
      await dumpAfter(step, warmUp);
      const [shortDump, longDump] = [await dumpAfter(step, short), await dumpAfter(step, long)];
      if (profile) printProfile(longDump, profile, long);
      return Math.round((totalOf(longDump) - totalOf(shortDump)) / (long - short));
    },
    stop: () => host.stop().finally(() => rmSync(folder, { recursive: true })),
  };
}

export interface Counting {
  route: Route;
  workload: Workload;
  env: Record<string, string>;
  profile?: string;
}

/** Multiples of 17, the period of the workload's lengths. */
const EXACT: Runs = [17, 6 * 17, 66 * 17];

/** The instructions that one more call costs, on a server of its own. */
export async function countInstructions({ route, workload, env, profile }: Counting): Promise<number> {
  const meter = await instructionMeter(route, { env });
  return meter.measure((call, id) => call(workload(id)), EXACT, profile).finally(meter.stop);
}

function totalOf(dump: string): number {
  return Number(/^totals: (\d+)/m.exec(readFileSync(dump, "utf8"))![1]);
}

function printProfile(dump: string, name: string, steps: number): void {
  const kept = join(root, ".cache", "bench", `${name}.callgrind`);
  mkdirSync(join(kept, ".."), { recursive: true });
  copyFileSync(dump, kept);
  console.log(`\n${kept} holds ${steps} calls. Instructions a call, by function:`);
  for (const [title, inclusive] of [
    ["itself", "no"],
    ["with callees", "yes"],
  ]) {
    const args = [`--inclusive=${inclusive}`, "--threshold=100", "--auto=no", "--show-percs=no", kept];
    const report = execFileSync("callgrind_annotate", args, { encoding: "utf8", maxBuffer: 1 << 26 });
    console.log(`\n${title.padStart(12)}`);
    const lines = [...report.matchAll(/^ *([\d,]+) +\S*:(\S+)/gm)].filter(([, , where]) => !OUTERMOST.test(where));
    for (const [, count, where] of lines.slice(0, FUNCTIONS_SHOWN)) {
      const each = Math.round(Number(count.replaceAll(",", "")) / steps);
      console.log(`${each.toLocaleString("en").padStart(12)}  ${where}`);
    }
  }
}
