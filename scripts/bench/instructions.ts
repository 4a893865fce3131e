// Counts the XS host's user-space instructions with callgrind.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { root, type Running, type SimOptions, startSim, startStdio } from "../../test/support/sim";
import { Client } from "./client";
import { needTool } from "./needs";
import { type Call, checkReply, type Workload } from "./workload";

/** A running host, and a way to make one checked call to it. */
interface Caller {
  host: Running;
  call(call: Call): Promise<void>;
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
      await client.call(call);
      await client.close();
    },
  };
};

export const overStdio: Route = async (options) => {
  const host = startStdio(options);
  return {
    host,
    async call(call) {
      host.send(`${call.body}\n`);
      checkReply(call, await host.nextLine());
    },
  };
};

// Multiples of 17, the period of the workload's lengths.
const WARM_UP = 17;
const SHORT_RUN = 6 * 17;
const LONG_RUN = 66 * 17;
const FUNCTIONS_SHOWN = 45;
/** These are under way all through a dump, and callgrind_annotate charges them with the whole of it. */
const OUTERMOST = /^(__libc_start|\(below|0x|main$|run$)/;

export interface Counting {
  route: Route;
  workload: Workload;
  env: Record<string, string>;
  /** Keeps the profile in .cache/bench under this name, and prints it by function. */
  profile?: string;
}

/** The instructions that one more call costs: the difference between a long and a short run, over that in calls. */
export async function countInstructions({ route, workload, env, profile }: Counting): Promise<number> {
  needTool("valgrind");
  const folder = mkdtempSync(join(tmpdir(), "mcp-xs-bench-"));
  // Asking for the heap figures ends one of callgrind's dumps and starts the next from a collected heap.
  const wrapper = `valgrind -q --tool=callgrind --dump-before=heapReport --callgrind-out-file=${folder}/dump`;
  const { host, call } = await route({ env: { ...env, MCP_XS_HOST_WRAPPER: wrapper } });
  try {
    let id = 1000;
    for (const calls of [WARM_UP, SHORT_RUN, LONG_RUN]) {
      for (let made = 0; made < calls; made++) await call(workload(id++));
      await host.heap();
    }
    const [short, long] = [join(folder, "dump.2"), join(folder, "dump.3")];
    if (profile) printProfile(long, profile);
    return Math.round((totalOf(long) - totalOf(short)) / (LONG_RUN - SHORT_RUN));
  } finally {
    await host.stop();
    rmSync(folder, { recursive: true });
  }
}

function totalOf(dump: string): number {
  return Number(/^totals: (\d+)/m.exec(readFileSync(dump, "utf8"))![1]);
}

function printProfile(dump: string, name: string): void {
  const kept = join(root, ".cache", "bench", `${name}.callgrind`);
  mkdirSync(join(kept, ".."), { recursive: true });
  copyFileSync(dump, kept);
  console.log(`\n${kept} holds ${LONG_RUN} calls. Instructions a call, by function:`);
  for (const [title, inclusive] of [
    ["itself", "no"],
    ["with callees", "yes"],
  ]) {
    const args = [`--inclusive=${inclusive}`, "--threshold=100", "--auto=no", "--show-percs=no", kept];
    const report = execFileSync("callgrind_annotate", args, { encoding: "utf8", maxBuffer: 1 << 26 });
    console.log(`\n${title.padStart(12)}`);
    const lines = [...report.matchAll(/^ *([\d,]+) +\S*:(\S+)/gm)].filter(([, , where]) => !OUTERMOST.test(where));
    for (const [, count, where] of lines.slice(0, FUNCTIONS_SHOWN)) {
      const each = Math.round(Number(count.replaceAll(",", "")) / LONG_RUN);
      console.log(`${each.toLocaleString("en").padStart(12)}  ${where}`);
    }
  }
}
