import type { Entry } from "./catalog";
import { encodeText } from "./engine";
import { invalidParams } from "./errors";
import { freezeGenerators } from "./freeze";
import { LazyArray, RawJson } from "./json/writer";
import { fieldNames, type Fields } from "./message";
import type { Request } from "./request";
import { MODERN } from "./versions";

/** How long a client may keep a result, and whether it may share it. */
export interface CacheHints {
  /** The default is 0: ask again each time. */
  readonly ttlMs?: number;
  /** The default is "private". */
  readonly cacheScope?: "public" | "private";
}

const NAMES = fieldNames("cursor");

/** Adds the hints that the 2026 revision requires of lists and reads. */
export function withCacheHints(request: Request, result: Fields, hints: CacheHints): Fields {
  if (request.protocolVersion === MODERN) {
    result.ttlMs ??= hints.ttlMs ?? 0;
    // A shared cache would show one caller's view to another.
    result.cacheScope = request.server.catalog.views ? "private" : (result.cacheScope ?? hints.cacheScope ?? "private");
  }
  return result;
}

export function checkCacheHints({ ttlMs = 0, cacheScope = "private" }: CacheHints, owner: string): void {
  if (!Number.isInteger(ttlMs) || ttlMs < 0) throw new Error(`${owner}: ttlMs must be a whole number, 0 or more`);
  if (cacheScope !== "public" && cacheScope !== "private") {
    throw new Error(`${owner}: cacheScope must be "public" or "private"`);
  }
}

/** Answers a list method. A cursor is the key of its page's first entry, so it survives changes and reboots. */
export function listResult(request: Request, list: string): Fields {
  const { catalog, limits, app } = request.server;
  const cursor = request.fields(NAMES).cursor ?? undefined;
  if (cursor !== undefined && (typeof cursor !== "string" || catalog.find(list, cursor, request) === undefined)) {
    throw invalidParams("the cursor is not one of this list's. List again without it.");
  }
  const { present } = request;
  const modern = request.protocolVersion === MODERN;
  const listingOf = (entry: Entry): string | undefined => {
    const listing = modern ? entry.listing : (entry.legacyListing ?? entry.listing);
    return present === undefined ? listing : present(entry, listing);
  };
  let nextCursor: string | undefined;
  const pageBytes = Math.min(limits.maxPageBytes, request.channel.root.pageBytes ?? Infinity);
  if (pageBytes < Infinity) {
    let bytes = 0;
    for (const entry of page(catalog.entries(list, request), cursor, undefined)) {
      const first = bytes === 0;
      const listing = listingOf(entry);
      if (listing === undefined) continue;
      bytes += encodeText(listing).byteLength + 1;
      if (first || bytes <= pageBytes) continue;
      nextCursor = entry.key;
      break;
    }
  }
  const items = listings(page(catalog.entries(list, request), cursor, nextCursor), listingOf);
  return withCacheHints(request, { [list]: new LazyArray(items), nextCursor }, app);
}

function* page(entries: Iterable<Entry>, from: string | undefined, until: string | undefined): Generator<Entry> {
  for (const entry of entries) {
    if (entry.key === until) return;
    if (entry.key === from) from = undefined;
    if (from === undefined) yield entry;
  }
}

function* listings(entries: Iterable<Entry>, listingOf: (entry: Entry) => string | undefined): Generator<RawJson> {
  for (const entry of entries) {
    const listing = listingOf(entry);
    if (listing !== undefined) yield new RawJson(listing);
  }
}

freezeGenerators(page, listings);
