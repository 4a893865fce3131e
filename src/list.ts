import type { Entry } from "./catalog";
import { encodeText } from "./engine";
import { invalidParams } from "./errors";
import { freezeGenerators } from "./freeze";
import { LazyArray, RawJson } from "./json/writer";
import { fieldNames, type Fields } from "./message";
import type { Request, Result } from "./request";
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
export function listResult(request: Request, list: string): Result {
  const server = request.server;
  const { catalog, limits, app } = server;
  const cursor = request.fields(NAMES).cursor ?? undefined;
  if (cursor !== undefined && (typeof cursor !== "string" || catalog.find(list, cursor, request) === undefined)) {
    throw invalidParams("the cursor is not one of this list's. List again without it.");
  }
  const { present } = request;
  const modern = request.protocolVersion === MODERN;
  const listingOf = (entry: Entry): string | undefined => {
    const listing = modern ? entry.listing : (entry.legacyListing ?? entry.listing);
    return !present ? listing : present(entry, listing);
  };
  const pageBytes = Math.min(limits.maxPageBytes, request.channel.root.pageBytes ?? Infinity);
  const most = cursor === undefined ? Math.min(pageBytes, server.wholeBytes) : 0;
  const all = most ? joinedWithin(most, catalog.entries(list, request), listingOf) : undefined;
  if (all !== undefined) {
    const hints = JSON.stringify(withCacheHints(request, {}, app)).slice(1, -1);
    return `"${list}":[${all}]${hints && ","}${hints}`;
  }
  const nextCursor =
    pageBytes < Infinity ? keyAfterPage(catalog.entries(list, request), cursor, pageBytes, listingOf) : undefined;
  const items = listings(catalog.entries(list, request), cursor, nextCursor, listingOf, limits.pieceChars);
  return withCacheHints(request, { [list]: new LazyArray(items), nextCursor }, app);
}

type Listing = (entry: Entry) => string | undefined;

/** All the listings, if they take at most `most` bytes. */
function joinedWithin(most: number, entries: Iterable<Entry>, listingOf: Listing): string | undefined {
  let joined = "";
  let chars = 0;
  for (const entry of entries) {
    const listing = listingOf(entry);
    if (listing === undefined) continue;
    if ((chars += listing.length) > most) return undefined;
    joined = joined ? joined + "," + listing : listing;
  }
  return encodeText(joined).byteLength > most ? undefined : joined;
}

/** The key of the first entry that does not fit into the page that begins at `from`. A page has at least one. */
function keyAfterPage(entries: Iterable<Entry>, from: unknown, most: number, listingOf: Listing): string | undefined {
  let bytes = 0;
  for (const entry of entries) {
    if (entry.key === from) from = undefined;
    const listing = from === undefined ? listingOf(entry) : undefined;
    if (listing === undefined) continue;
    const first = bytes === 0;
    bytes += encodeText(listing).byteLength + 1;
    if (!first && bytes > most) return entry.key;
  }
}

/** The listings of a page, as many at a time as make a piece, since each item costs the writer a step. */
function* listings(
  entries: Iterable<Entry>,
  from: unknown,
  until: string | undefined,
  listingOf: Listing,
  pieceChars: number,
): Generator<RawJson> {
  let joined = "";
  for (const entry of entries) {
    if (entry.key === until) break;
    if (entry.key === from) from = undefined;
    const listing = from === undefined ? listingOf(entry) : undefined;
    if (listing === undefined) continue;
    if (joined === "") joined = listing;
    else if (joined.length + listing.length < pieceChars) joined += "," + listing;
    else {
      const full = new RawJson(joined);
      joined = listing;
      yield full;
    }
  }
  if (joined !== "") yield new RawJson(joined);
}

freezeGenerators(listings);
