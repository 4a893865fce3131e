import { encodeText } from "../../engine";
import { invalidParams } from "../../errors";
import type { Extension } from "../../extension";
import { deepFreeze, freezeGenerators } from "../../freeze";
import { LazyArray } from "../../json/writer";
import { wasRefused, type Failure } from "../../layers";
import { DEFAULT_HEAP_BYTES } from "../../limits";
import { fieldNames, type Fields } from "../../message";
import { handled, type Request } from "../../request";
import { quoteThrown } from "../../request-log";
import type { Server } from "../../server";
import { checkOptions, checkSingle } from "../../options";
import { RANK } from "./ranks";

export interface AuditEntry {
  /** Counts from 1 at each boot. */
  readonly sequence: number;
  /** When it ended, by the device's clock, as an ISO 8601 time. */
  readonly time: string;
  /** It is missing if there was no valid token. */
  readonly caller?: string;
  /** It is missing if the request was refused before it was read. */
  readonly method?: string;
  /** The tool, prompt, resource or task. */
  readonly name?: string;
  readonly outcome: "ok" | "error" | "refused" | "cancelled" | "replayed";
  /** The JSON-RPC error's, if there was one. */
  readonly code?: number;
  /** How many refusals of strangers in a row it stands for, if more than one. */
  readonly count?: number;
}

export interface AuditOptions {
  /** How many entries are kept, at about 128 bytes each. The default is 24, and fewer in a heap under 48 KB. */
  readonly entries?: number;
  /** Gets each entry as it is made, to send it on. */
  onEntry?(entry: AuditEntry): void;
}

// An entry is four cells of one array, which takes half the memory of an object.
const CELLS = 4;
const WHEN = 0;
/** The caller, or for strangers how many there were. */
const WHO = 1;
/** A tool's name, or a space, the method, a space and the name. */
const WHAT = 2;
/** An outcome, or the code of an error. That of a refusal has a half added. */
const HOW = 3;

const MAX_NAME_BYTES = 56;
/** The cells, and a name of usual length. */
const ENTRY_BYTES = 128;
const NAMES = fieldNames("after");
/** They act, though no handler of the app's runs. */
const ACTIONS: readonly string[] = Object.freeze(["tasks/cancel", "tasks/update"]);

interface Trail {
  readonly cells: unknown[];
  /** How many entries there have been. */
  count: number;
  readonly size: number;
  readonly onEntry: AuditOptions["onEntry"];
}

type AuditedServer = Server & { trail: Trail };

/**
 * Records who called what, when and with what outcome, and serves the last entries as `audit/read`.
 *
 * @example audit({ entries: 50, onEntry: (entry) => console.log(JSON.stringify(entry)) })
 */
export function audit(options: AuditOptions = {}): Extension {
  checkOptions("audit", options, ["entries"], ["onEntry"]);
  const { entries, onEntry } = options;
  if (onEntry !== undefined && typeof onEntry !== "function") throw new Error("audit: onEntry must be a function");
  return deepFreeze({
    rank: RANK.audit,
    heapBytes: ({ heapBytes }) => (entries ?? usualEntries(heapBytes)) * ENTRY_BYTES,
    check: (app) => checkSingle(app, "audit", (extension) => extension.ended === ended),
    methods: [{ name: "audit/read", handle: read }],
    prepare: (server, { heapBytes }) => prepare(server as AuditedServer, entries ?? usualEntries(heapBytes), onEntry),
    ended,
  });
}

function usualEntries(heapBytes = DEFAULT_HEAP_BYTES): number {
  return Math.min(24, heapBytes >> 11);
}

function prepare(server: AuditedServer, size: number, onEntry: Trail["onEntry"]): void {
  server.trail = { cells: new Array(size * CELLS).fill(0), count: 0, size, onEntry };
}

function ended(request: Request, failure: Failure | undefined): void {
  const target = request.target;
  const isTool = target !== undefined && request.method === "tools/call";
  if (!isTool && !isWorthNoting(request, failure)) return;
  const trail = (request.server as AuditedServer).trail;
  const cells = trail.cells;
  const caller = request.keptCaller ?? request.channel.caller;
  if (caller === undefined && countStranger(trail)) return;
  const at = (trail.count++ % trail.size) * CELLS;
  cells[at + WHEN] = Date.now();
  cells[at + WHO] = caller ?? 1;
  cells[at + WHAT] = isTool ? target.key : describeRequest(request);
  cells[at + HOW] = failure === undefined && isTool ? "ok" : outcomeOf(request, failure);
  if (trail.onEntry !== undefined) return sendOn(request.server, trail);
}

/** Lists, pings and polls that succeed would only push the rest out. */
function isWorthNoting({ target, method, answeredFor, id }: Request, failure: Failure | undefined): boolean {
  if (target !== undefined || answeredFor !== undefined || typeof failure === "object") return true;
  return id !== undefined && ACTIONS.includes(method);
}

/** Refusals of strangers in a row share an entry, so that nobody without a token can empty the trail. */
function countStranger({ cells, count, size }: Trail): boolean {
  const who = ((count - 1) % size) * CELLS + WHO;
  if (count === 0 || typeof cells[who] !== "number") return false;
  cells[who]++;
  return true;
}

function describeRequest(request: Request): string {
  const { server, method = "", target, answeredFor, named } = request;
  const name = named ?? answeredFor ?? target?.key ?? "";
  const brief = shortened(server, method, MAX_NAME_BYTES >> 1).replaceAll(" ", "_");
  return ` ${brief} ${name === method ? "" : shortened(server, name, MAX_NAME_BYTES)}`;
}

/** A peer may have written it. */
function shortened({ guard }: Server, whole: string, maxBytes: number): string {
  const start = whole.slice(0, MAX_NAME_BYTES * 8);
  const text = (guard?.redact(start) ?? start).slice(0, maxBytes);
  return encodeText(text).byteLength > maxBytes ? [...text].slice(0, maxBytes >> 2).join("") : text;
}

function outcomeOf(request: Request, failure: Failure | undefined): string | number {
  const unanswered = failure === "cancelled" || request.rejected;
  if (request.answeredFor !== undefined && request.method === "tools/call" && !unanswered) return "replayed";
  if (failure === undefined || failure === "cancelled") return failure ?? "ok";
  if (failure === "tool error") return wasRefused(request) ? "refused" : "error";
  return Math.floor(failure.code) + (wasRefused(request) ? 0.5 : 0);
}

function entryOf({ cells, size }: Trail, sequence: number): AuditEntry {
  const at = ((sequence - 1) % size) * CELLS;
  const who = cells[at + WHO] as string | number;
  const what = cells[at + WHAT] as string;
  const how = cells[at + HOW] as AuditEntry["outcome"] | number;
  const gap = what.indexOf(" ", 1);
  const code = typeof how === "number" ? Math.floor(how) : undefined;
  return {
    sequence,
    time: new Date(cells[at + WHEN] as number).toISOString(),
    caller: typeof who === "string" ? who : undefined,
    method: gap < 0 ? "tools/call" : what.slice(1, gap) || undefined,
    name: what.slice(gap + 1) || undefined,
    outcome: typeof how === "string" ? how : how === code ? "error" : "refused",
    code,
    count: typeof who === "number" && who > 1 ? who : undefined,
  };
}

function sendOn(server: Server, trail: Trail): void {
  try {
    const outcome: unknown = trail.onEntry!(entryOf(trail, trail.count));
    if (outcome instanceof Promise) handled(outcome);
  } catch (thrown) {
    server.log?.(`The audit's onEntry threw ${quoteThrown(server, thrown)}`);
  }
}

function read(request: Request): Fields {
  const { trail, calls } = request.server as AuditedServer;
  const { after = 0 } = request.fields(NAMES);
  if (!Number.isInteger(after)) throw invalidParams('"after" must be the sequence number of an entry');
  const running = (calls?.list ?? []).filter(({ target }) => target !== undefined);
  const overwritten = { count: Math.max(0, trail.count - trail.size), toJSON };
  return {
    running: running.map(({ caller, method, target }) => ({ caller, method, name: target!.key })),
    entries: new LazyArray(entriesAfter(trail, Math.max(after as number, overwritten.count), trail.count, overwritten)),
    overwritten,
  };
}

function toJSON(this: { count: number }): number {
  return this.count;
}

/** Entries may be overwritten while a slow client reads. They are then counted as such. */
function* entriesAfter(
  trail: Trail,
  after: number,
  last: number,
  overwritten: { count: number },
): Generator<AuditEntry> {
  for (let sequence = after + 1; sequence <= last; sequence++) {
    if (sequence > trail.count - trail.size) yield entryOf(trail, sequence);
    else overwritten.count++;
  }
}

freezeGenerators(entriesAfter);
