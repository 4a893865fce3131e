import { heap } from "mcp-xs/native";
import Time from "time";
import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import { wasRefused, type Failure } from "../../layers";
import type { Fields } from "../../message";
import type { Request } from "../../request";
import type { Server } from "../../server";
import { elapsed } from "../../transport";

interface Meter {
  calls: number;
  /** The largest load at which the heap has been measured, and an eighth. */
  measuredLoad: number;
  totalMs: number;
  maxMs: number;
  errors: number;
  refusals: number;
  peakBytes: number;
}

type MeteredServer = Server & { meter: Meter };
type TimedRequest = Request & { began: number };

/**
 * Counts calls, errors and refusals, and serves them with the latency, the connections and the heap as `metrics/read`.
 *
 * @example defineServer({ name, version, tools, extensions: [metrics] });
 */
export const metrics: Extension = deepFreeze({
  // Its clock starts before any other layer can answer.
  rank: -2,
  methods: [{ name: "metrics/read", handle: read }],
  prepare,
  inspect,
  ended,
});

function prepare(server: MeteredServer): void {
  server.meter = { calls: 0, measuredLoad: 0, totalMs: 0, maxMs: 0, errors: 0, refusals: 0, peakBytes: 0 };
}

function inspect(request: TimedRequest): void {
  request.began = Time.ticks;
}

function ended(request: TimedRequest, failure: Failure | undefined): void {
  const server = request.server as MeteredServer;
  const meter = server.meter;
  if (failure !== undefined && !countFailure(meter, request, failure)) return;
  if (request.target === undefined) return;
  meter.calls++;
  const now = Time.ticks;
  if (now !== request.began) countTime(meter, elapsed(request.began, now));
  // Only a collection shows what is live, and it is slow. So there is one whenever the load is the highest yet.
  if (request.end + server.heldBytes > meter.measuredLoad) measureAt(meter, request.end + server.heldBytes);
}

/** Returns whether it counts as a call. */
function countFailure(meter: Meter, request: Request, failure: Failure): boolean {
  if (failure === "cancelled") return true;
  const refused = wasRefused(request);
  if (refused) meter.refusals++;
  else meter.errors++;
  return !refused;
}

function countTime(meter: Meter, ms: number): void {
  meter.totalMs += ms;
  if (ms > meter.maxMs) meter.maxMs = ms;
}

function measureAt(meter: Meter, load: number): void {
  meter.measuredLoad = (load * 9) >> 3;
  measureHeap(meter);
}

function measureHeap(meter: Meter): Fields {
  const { used, free } = heap();
  meter.peakBytes = Math.max(meter.peakBytes, used);
  return { usedBytes: used, peakBytes: meter.peakBytes, freeBytes: free };
}

function read(request: Request): Fields {
  const { meter, transports, limits, calls: running } = request.server as MeteredServer;
  const { calls, errors, refusals, totalMs, maxMs } = meter;
  return {
    calls,
    errors,
    refusals,
    running: running?.list.filter(({ target }) => target).length ?? 0,
    latencyMs: { mean: calls && Math.round((totalMs * 1000) / calls) / 1000, max: maxMs },
    connections: {
      open: transports.reduce((sum, { connectionCount = 0 }) => sum + connectionCount, 0),
      max: limits.maxConnections,
    },
    heap: measureHeap(meter),
  };
}
