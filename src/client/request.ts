// One request to its final result: through the cache, a new handshake, rounds of questions and a task.
import { quote, UNSUPPORTED_VERSION } from "../errors";
import type { Span } from "../json/cursor";
import { MODERN } from "../versions";
import { MAX_ROUNDS } from "./budget";
import { Cache } from "./cache";
import type { Call } from "./call";
import { badReply, type ClientError } from "./errors";
import type { Draft, Reply } from "./exchange";
import { openFeed } from "./feed";
import { ready } from "./handshake";
import { bytesOf, copyOf, mapIn, textIn, type JsonMap } from "./json";
import { answerAll } from "./questions";
import { resultOf } from "./reply";
import type { Params, Session } from "./session";
import { followTask } from "./task";

export interface Asking extends Pick<Draft, "mirrored"> {
  readonly method: string;
  readonly params: Params;
  /** Set if the result may be cached: what tells it from the method's others. */
  readonly subject?: string;
  /** For a list: takes its items out of a reply, or of the start of one, and returns where the rest ends. */
  takeItems?(reply: Span, more: boolean): number;
}

const SERVER_ERROR = -32000;

export async function request(call: Call, asking: Asking): Promise<JsonMap> {
  let retry: Params | undefined;
  // Leaves the callers' frames behind, for the stack's sake.
  await undefined;
  for (let round = 0; round <= MAX_ROUNDS; round++) {
    const result = await attempt(call, asking, retry);
    const type = result.get("resultType") ?? "complete";
    if (type === "complete") return result;
    if (type === "task") return followTask(call, result);
    if (type !== "input_required") throw badReply(`its resultType is ${quote(typeof type === "string" ? type : "?")}`);
    const requests = mapIn(result, "inputRequests");
    const requestState = textIn(result, "requestState");
    result.clear();
    call.keptBytes += bytesOf(requestState) - bytesOf(retry?.requestState as string | undefined);
    if (round < MAX_ROUNDS) retry = { inputResponses: requests && (await answerAll(call, requests)), requestState };
  }
  throw badReply(`it still asks for input after ${MAX_ROUNDS} rounds`);
}

/** Asks once, or twice if the server turns out to have forgotten the client. */
async function attempt(call: Call, asking: Asking, retry: Params | undefined): Promise<JsonMap> {
  const session = call.budget;
  const { method, params, subject, mirrored, takeItems } = asking;
  // `meta` may change what the result is.
  const key = subject === undefined || retry || call.options?.meta ? undefined : `${method} ${subject}`;
  for (let again = false; ; again = true) {
    await ready(session, call);
    const { era, legacy, version } = session;
    // An older server may put a question on that stream, though it belongs to a call.
    if (legacy && session.options.onRequest) await call.until(() => openFeed(session, legacy).catch(() => {}));
    const kept = key === undefined || call.options?.fresh ? undefined : (session.cache?.get(key) as Reply | undefined);
    call.relax();
    if (kept) return read(copyFor(call, kept), call, asking);
    const stamp = key === undefined ? undefined : Cache.of(session).stamp();
    try {
      let whole = true;
      const spill = takeItems && ((start: Span): number => ((whole = false), takeItems(start, true)));
      const reply = await session.ask(call, method, { ...params, ...retry }, { mirrored, version, spill });
      const size = reply.end - reply.start;
      const copy = stamp && whole && size < session.limits.maxKeptBytes ? copyFor(call, reply) : undefined;
      const result = read(reply, call, asking);
      const ttlMs = copy && (result.get("resultType") ?? "complete") === "complete" && result.get("ttlMs");
      if (stamp) session.cache!.set(key!, copy!, size, ttlMs, result.get("cacheScope"), stamp);
      return result;
    } catch (thrown) {
      if (!noteIfForgotten(session, era, version, thrown as ClientError) || again) throw thrown;
    }
  }
}

function read(reply: Reply, call: Call, { takeItems }: Asking): JsonMap {
  return resultOf(takeItems && reply.status < 300 ? { ...reply, end: takeItems(reply, false) } : reply, call);
}

/** Whether the server refused, without running anything, because it has been restarted or replaced. */
export function noteIfForgotten(
  session: Session,
  era: number,
  version: string | undefined,
  error: ClientError,
): boolean {
  const { code, status } = error;
  // An unknown session should get 404, but many servers give it 400.
  const lostSession = version === MODERN ? status === 400 && code === SERVER_ERROR : status === 404 || status === 400;
  const forgotten = code === UNSUPPORTED_VERSION || lostSession;
  if (forgotten && era === session.era) session.forget(error);
  return forgotten;
}

function copyFor(call: Call, reply: Reply): Reply {
  call.countRaw(reply.end - reply.start);
  return { ...copyOf(reply), status: reply.status };
}
