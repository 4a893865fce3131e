// A `tools/call` with an idempotency key runs once. Its retries get its result, also while it is still running.
import { alreadyRan, busy, RpcError } from "../../errors";
import { JsonWriter } from "../../json/writer";
import type { Failure } from "../../layers";
import type { Fields } from "../../message";
import { targetName } from "../../negotiation";
import type { Request, Result } from "../../request";
import type { Server } from "../../server";
import { digestOfJson, digestOfText, sortNames } from "../digests";
import { requireRoomToWait, Streams } from "../streams";
import { Ledger } from "./ledger";
import { metaText, withMeta } from "./meta";
import { copyOf, measure, mostKeptBytes, readAhead, written, type Copy } from "./results";
import { Shelf } from "./shelf";
import { IDEMPOTENCY_KEY, KEY_REUSED, REPLAYED_KEY } from "./wire";

const MAX_KEY_CHARS = 255;
const KEY_BYTES = 9;
const FINGERPRINT_BYTES = 6;
/** What a retry takes while it waits, beyond a call without a handler. */
const WAITER_BYTES = 512;

interface Claim {
  /** A digest of the client's key. */
  readonly key: string;
  /** A digest of what was asked. */
  readonly fingerprint: string;
  /** Set from when its handler is about to run until its outcome is settled. */
  running?: boolean;
  copy?: Copy;
}

export type KeyedRequest = Request & { claim?: Claim; waitsFor?: Claim };

/** A result, or an error with no more than what is sent of it. */
type Outcome = { readonly result: Result } | Pick<RpcError, "code" | "message" | "data">;

class UsedKeys extends Ledger {}

class Outcomes extends Shelf<Outcome> {
  protected mayGo(): boolean {
    return true;
  }
}

/** The governor's `inspect`. Its other hooks call the rest, for a request that has a claim. */
export function findRetry(request: KeyedRequest): boolean {
  if (request.method !== "tools/call") return false;
  request.claim = undefined;
  return (request.params?._meta as Fields | undefined)?.["mcp-xs/idempotencyKey"] !== undefined && answerRetry(request);
}

/** Returns whether it is a retry. It is answered from this small frame, since a reply needs much of the stack. */
function answerRetry(request: KeyedRequest): boolean {
  const key = recognise(request);
  if (key === undefined) return false;
  if (!request.waitsFor) answer(request, request.server.service(Outcomes).get(`${key} ${request.caller}`));
  return true;
}

/** The digest of its key, if it is a retry. */
function recognise(request: KeyedRequest): string | undefined {
  const given = metaText(request, IDEMPOTENCY_KEY, MAX_KEY_CHARS);
  const { server, caller, protocolVersion } = request;
  const name = targetName(request, "name", request.params?.name);
  if (!given) return undefined;
  const asked = [protocolVersion, name, sortNames(request.read("params", "arguments") ?? new Map())];
  const fingerprint = digestOfJson(new JsonWriter(asked, server.limits.pieceChars), FINGERPRINT_BYTES);
  const key = digestOfText(given, KEY_BYTES);
  const first = runningCalls(server).find(
    (call) => call.claim?.running && call.claim.key === key && call.caller === caller,
  );
  const known = first?.claim!.fingerprint ?? server.service(UsedKeys).find(caller, key);
  if (known === undefined) {
    request.claim = { key, fingerprint };
    // Reading the arguments has dropped the parsed fields.
    request.fields(server.likelyNames);
    return undefined;
  }
  request.named = name;
  if (known !== fingerprint) throw new RpcError(KEY_REUSED, "This idempotency key was used for another call");
  if (first) waitFor(request, first);
  request.answeredFor = name;
  return key;
}

function runningCalls(server: Server): KeyedRequest[] {
  return server.calls?.list ?? [];
}

function waitFor(retry: KeyedRequest, first: KeyedRequest): void {
  const { server } = retry;
  const calls = server.pendingCalls();
  retry.forgetBytes();
  calls.admit(retry);
  requireRoomToWait(server, WAITER_BYTES);
  server.service(Streams).holdCall(retry);
  retry.waitsFor = first.claim;
  calls.add(retry);
  // The first call's own deadline ends the wait sooner.
  retry.allow(1 << 30);
  retry.onCancel(() => calls.remove(retry));
}

function answer(retry: Request, outcome: Outcome | undefined): void {
  if (outcome === undefined) return retry.fail(alreadyRan());
  if ("code" in outcome) return retry.fail(new RpcError(outcome.code, outcome.message, outcome.data));
  return retry.reply(withMeta(retry, outcome.result, REPLAYED_KEY, true));
}

export function beginKeyed(request: KeyedRequest, keyMs: number): void {
  const { server, caller } = request;
  const claim = request.claim!;
  const keys = server.service(UsedKeys);
  keys.requireRoom(caller, "idempotency keys");
  keys.put(caller, claim.key, claim.fingerprint, keyMs);
  // The retry is likely to follow a lost connection, and is to find the call as it would have been.
  claim.running = request.lasting = true;
}

export function keepResult(request: KeyedRequest, given: Result, keyMs: number): Result {
  const first: KeyedRequest = request.standsFor ?? request;
  const claim = first.claim;
  if (!claim?.running) return given;
  const { server } = request;
  if (typeof given !== "string" && given.resultType === "input_required") {
    // The call is going to come again with its answers.
    settle(first, undefined, keyMs);
    return given;
  }
  const result = typeof given === "string" ? given : readAhead(server, given, mostKeptBytes(server));
  claim.copy = copyOf(server, result);
  // A retry of a call that has become a task gets that task.
  if (first !== request) endKeyed(first, undefined, keyMs);
  return result;
}

export function endKeyed(request: KeyedRequest, failure: Failure | undefined, keyMs: number): void {
  const { server, caller } = request;
  const claim = request.claim!;
  if (!claim.running) return;
  if (request.rejected) return settle(request, undefined, keyMs);
  const kept = typeof failure === "object" ? copyOfError(server, failure) : claim.copy;
  if (kept) server.service(Outcomes).put(`${claim.key} ${caller}`, kept, kept.bytes, keyMs);
  settle(request, kept ?? null, keyMs);
}

function copyOfError(server: Server, { code, message, data }: RpcError): (Outcome & { bytes: number }) | undefined {
  const most = mostKeptBytes(server);
  try {
    const { bytes, hasStreams } = measure(server, [message, data], most);
    if (bytes <= most && !hasStreams) return { code, message, data: data && written(server, data), bytes };
  } catch {
    // Its data is no JSON. The retry learns that the call ran.
  }
}

/** `outcome` is null if it could not be kept, and undefined if the key is free again. */
function settle(first: KeyedRequest, outcome: Outcome | null | undefined, keyMs: number): void {
  const { server, caller } = first;
  const claim = first.claim!;
  claim.running = false;
  const keys = server.service(UsedKeys);
  if (outcome === undefined) keys.remove(caller, claim.key);
  else keys.put(caller, claim.key, claim.fingerprint, keyMs);
  // From a job of its own, since the call may have ended deep within the stack.
  if (runningCalls(server).some(({ waitsFor }) => waitsFor === claim))
    Promise.resolve().then(() => answerWaiting(server, claim, outcome));
}

function answerWaiting(server: Server, claim: Claim, outcome: Outcome | null | undefined): void {
  for (const retry of runningCalls(server).filter(({ waitsFor }) => waitsFor === claim)) {
    server.calls!.remove(retry);
    retry.rejected = outcome === undefined;
    if (outcome === undefined) retry.fail(busy("the first call with this key has ended without a result"));
    else answer(retry, outcome ?? undefined);
  }
}
