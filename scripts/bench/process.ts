// What Linux counts for a process: its time on a core, and how often it has gone to sleep.
import { existsSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import type { SimOptions } from "../../test/support/sim";
import { type Meter, type Route, stepper } from "./instructions";
import { Missing } from "./needs";
import { echo } from "./workload";

/** Long enough for the checks that follow a request to have run. */
const SETTLE_MS = 12_000;
const IDLE_MS = 60_000;

function needProc(): void {
  if (!existsSync("/proc/self/schedstat")) throw new Missing("needs Linux");
}

/** Measures the nanoseconds that a step keeps the server's main thread on a core, in the kernel too. */
export async function cpuMeter(route: Route, options: SimOptions): Promise<Meter> {
  needProc();
  const { host, call } = await route(options);
  const repeat = stepper(call);
  async function used(): Promise<number> {
    // The kernel adds to the figure when the thread leaves the core.
    await delay(2);
    return parseInt(readFileSync(`/proc/${host.pid}/schedstat`, "utf8"), 10);
  }
  return {
    async measure(step, [warmUp, , count]) {
      await repeat(step, warmUp);
      const before = await used();
      await repeat(step, count);
      return ((await used()) - before) / count;
    },
    stop: () => host.stop(),
  };
}

/** How often the XS host wakes in a minute, when its client has made a call and stays connected. */
export async function idleWakes(route: Route): Promise<number> {
  needProc();
  const { host, call } = await route({ env: { MCP_XS_PRELOADED: "" } });
  try {
    await call(echo(1));
    const { pid } = await host.heap();
    const sleeps = (): number =>
      Number(/^voluntary_ctxt_switches:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]);
    await delay(SETTLE_MS);
    const before = sleeps();
    await delay(IDLE_MS);
    return sleeps() - before;
  } finally {
    await host.stop();
  }
}
