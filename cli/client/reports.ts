// The `metrics` and `audit` commands.
import { ProtocolErrorCode } from "@modelcontextprotocol/client";
import { z } from "zod";
import { UserError } from "../errors";
import { escaped } from "../shell";
import { type ClientOptions, print } from "./commands";
import { withClient } from "./connect";
import { deviceErrorIn } from "./refusal";
import { chooseTarget } from "./target";

const METRICS = z.looseObject({
  calls: z.number(),
  errors: z.number(),
  refusals: z.number(),
  running: z.number(),
  latencyMs: z.looseObject({ mean: z.number(), max: z.number() }),
  connections: z.looseObject({ open: z.number(), max: z.number() }),
  heap: z.looseObject({ usedBytes: z.number(), peakBytes: z.number(), freeBytes: z.number() }),
});

const CALL = z.looseObject({ caller: z.string(), method: z.string(), name: z.string() }).partial();
const AUDIT = z.looseObject({
  running: z.array(CALL),
  entries: z.array(
    CALL.extend({
      sequence: z.number(),
      time: z.string(),
      outcome: z.string(),
      code: z.number().optional(),
      count: z.number().optional(),
    }),
  ),
  overwritten: z.number(),
});

async function read<Report>(
  word: string | undefined,
  options: ClientOptions,
  request: { method: string; params?: Record<string, unknown> },
  shape: z.ZodType<Report>,
  extension: string,
): Promise<Report> {
  return withClient(await chooseTarget(word, options), (client) =>
    client.request(request, shape, { timeout: options.timeout * 1000 }).catch((error) => {
      if (deviceErrorIn(error)?.code !== ProtocolErrorCode.MethodNotFound) throw error;
      // A method that a role hides looks the same as a missing one.
      throw new UserError(
        `the device does not serve ${request.method} to this caller. Add ${extension} from "mcp-xs/access" to the ` +
          `app's extensions. If it is there, use the owner's token, or add "${request.method}" to the role's methods.`,
      );
    }),
  );
}

/** Each row stays one line, whatever a peer has put in its cells. */
function table(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(escaped));
  const widths = cells[0].map((_, column) => cells.reduce((most, row) => Math.max(most, row[column].length), 0));
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column]))
      .join("  ")
      .trimEnd(),
  );
}

/** `mcp-xs metrics`: shows a device's counts since its boot. */
export async function metrics(word: string | undefined, options: ClientOptions): Promise<void> {
  const result = await read(word, options, { method: "metrics/read" }, METRICS, "metrics");
  const { calls, errors, refusals, running, latencyMs, connections, heap } = result;
  const rows = [
    ["Calls:", `${calls}`],
    ["Errors:", `${errors}`],
    ["Refusals:", `${refusals}`],
    ["Running:", `${running}`],
    ["Latency:", `${latencyMs.mean} ms mean, ${latencyMs.max} ms at most`],
    ["Connections:", `${connections.open} open, of ${connections.max}`],
    ["Heap:", `${heap.usedBytes} bytes used, ${heap.peakBytes} at the peak, ${heap.freeBytes} free`],
  ];
  print(options, result, table(rows));
}

/** `mcp-xs audit`: shows a device's audit trail, oldest first. */
export async function audit(word: string | undefined, options: ClientOptions & { after?: number }): Promise<void> {
  const request = { method: "audit/read", params: { after: options.after } };
  const result = await read(word, options, request, AUDIT, "audit()");
  const { entries, running, overwritten } = result;
  const who = ({ caller = "-", method = "-", name = "-" }: z.output<typeof CALL>): string[] => [caller, method, name];
  const rows = [
    ...entries.map(({ sequence, time, outcome, code, count, ...call }) => {
      const how = [outcome, code, count && `(${count} times)`].filter((part) => part !== undefined);
      return [`${sequence}`, time, ...who(call), how.join(" ")];
    }),
    ...running.map((call) => ["-", "-", ...who(call), "running"]),
  ];
  print(options, result, [
    ...(rows.length > 0 ? table([["#", "Time", "Caller", "Method", "Name", "Outcome"], ...rows]) : ["No entries."]),
    `Older entries overwritten: ${overwritten}`,
  ]);
}
