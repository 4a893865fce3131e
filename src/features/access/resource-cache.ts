import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import { targetName } from "../../negotiation";
import type { Request, Result } from "../../request";
import { checkOptions } from "../../options";
import { RANK } from "./ranks";
import { copyOf, mostKeptBytes, readAhead } from "./results";
import { Shelf } from "./shelf";

export interface ResourceCacheOptions {
  /** How long a read is kept. The default is a second. */
  readonly keepMs?: number;
}

const MAX_URI_CHARS = 256;

class Reads extends Shelf<Result> {
  /** Counts the times when what was read before may have become stale. */
  changes = 0;

  changed(): void {
    this.changes++;
    this.close();
  }

  protected mayGo(): boolean {
    return true;
  }
}

type CachedRequest = Request & { cacheKey?: string; changesBefore?: number; askedKeys?: unknown };

/**
 * Answers a caller's repeated read of a resource from memory for a short while, so that a loop does not reach the
 * sensor. Any call of a tool, and any change that the app announces, empties the cache.
 *
 * @example defineServer({ name, version, resources, extensions: [resourceCache({ keepMs: 2000 })] });
 */
export function resourceCache(options: ResourceCacheOptions = {}): Extension {
  checkOptions("resourceCache", options, ["keepMs"]);
  const { keepMs = 1000 } = options;
  return deepFreeze({
    rank: RANK.cache,
    heapBytes: () => 512,
    inspect,
    admit: forgetIfActing,
    shape: (request, result) => keep(request, result, keepMs),
    ended: forgetIfActing,
  });
}

function inspect(request: CachedRequest): boolean {
  if (request.method !== "resources/read") return false;
  const uri = targetName(request, "uri", request.peek("params", "uri"));
  if (uri.length > MAX_URI_CHARS) return false;
  const reads = request.server.service(Reads);
  const key = `${request.caller} ${request.protocolVersion} ${uri}`;
  const kept = reads.get(key);
  if (kept === undefined) {
    request.cacheKey = key;
    request.changesBefore = reads.changes;
    return false;
  }
  request.answeredFor = uri;
  request.reply(kept);
  return true;
}

function keep(request: CachedRequest, given: Result, keepMs: number): Result {
  const { server, cacheKey } = request;
  // What a user was asked holds for that one read.
  if (cacheKey === undefined || typeof given === "string" || request.askedKeys) return given;
  const reads = server.service(Reads);
  if (reads.changes !== request.changesBefore) return given;
  const result = readAhead(server, given, mostKeptBytes(server));
  const copy = copyOf(server, result);
  if (copy) reads.put(cacheKey, copy.result, copy.bytes, keepMs);
  // The first read then has the same digest as those after it.
  return copy?.result ?? result;
}

function forgetIfActing({ server, target, method, rejected }: Request): void {
  if (target === undefined || rejected || method === "resources/read" || method === "prompts/get") return;
  server.started(Reads)?.changed();
}
