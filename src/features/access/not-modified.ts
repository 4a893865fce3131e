import { Digest } from "crypt";
import { encodeText } from "../../engine";
import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import { LazyArray, type JsonText } from "../../json/writer";
import type { Fields } from "../../message";
import type { Request, Result } from "../../request";
import { MODERN } from "../../versions";
import { digestOfJson, shortened } from "../digests";
import { metaText, withMeta } from "./meta";
import { RANK } from "./ranks";
import { discard, mapStreams, measure, mostKeptBytes, readAhead } from "./results";
import { DIGEST_KEY, NAMES_KEY, STATUS_KEY, VIEW_KEY } from "./wire";

const DIGEST_BYTES = 12;
const MAX_DIGEST_CHARS = 128;

/** By method, the member of its result that has the entries or contents. */
const MEMBERS: ReadonlyMap<string, string> = new Map([
  ["tools/list", "tools"],
  ["prompts/list", "prompts"],
  ["resources/list", "resources"],
  ["resources/templates/list", "resourceTemplates"],
  ["resources/read", "contents"],
]);

/**
 * Gives lists and resources a digest. A client that sends it back gets `not_modified` while they stay the same.
 *
 * @example defineServer({ name, version, tools, resources, extensions: [notModified] });
 */
export const notModified: Extension = deepFreeze({
  id: "mcp-xs/not-modified",
  rank: RANK.notModified,
  metaNames: [DIGEST_KEY],
  shape,
});

function shape(request: Request, given: Result): Result {
  const member = MEMBERS.get(request.method);
  if (member === undefined || typeof given === "string" || given[member] === undefined) return given;
  const { server } = request;
  const isList = given[member] instanceof LazyArray;
  const result = isList ? given : readAhead(server, given, mostKeptBytes(server));
  const digest = isList ? digestOfList(request, member) : digestOfContents(request, result, result[member]);
  if (digest === undefined) return result;
  if (digest !== metaText(request, DIGEST_KEY, MAX_DIGEST_CHARS)) return withMeta(request, result, DIGEST_KEY, digest);
  discard(result);
  // A cache that knows nothing of digests must not keep the empty answer.
  const hints = request.protocolVersion === MODERN ? { ttlMs: 0, cacheScope: "private" } : undefined;
  return { [member]: [], ...hints, _meta: { [STATUS_KEY]: "not_modified", [DIGEST_KEY]: digest } };
}

/** It covers every page, and which view and names were asked for, but no capability. */
function digestOfList(request: Request, list: string): string {
  const { server, protocolVersion } = request;
  const digest = new Digest("SHA256");
  const asked = [
    protocolVersion,
    request.peek("params", "_meta", VIEW_KEY),
    request.read("params", "_meta", NAMES_KEY),
  ];
  digest.write(encodeText(digestOfJson(server.writerOf(asked), DIGEST_BYTES)));
  for (const { listing } of server.catalog.entries(list, request)) digest.write(encodeText(listing));
  return shortened(digest.close(), DIGEST_BYTES);
}

/** A long stream can be read only once, so it has a digest only if its handler gives one. */
function digestOfContents({ server }: Request, result: Fields, contents: unknown): string | undefined {
  const own = (result._meta as Fields | undefined)?.[DIGEST_KEY];
  if (typeof own === "string") return own;
  if (measure(server, contents, Infinity).hasStreams) return undefined;
  // It is of what is sent, since a digest of a secret would help to guess it.
  // A JSON text stands as its value, since a writer within a writer would overflow the stack here.
  const values = mapStreams({ contents }, (text) => [(text as JsonText).value], true);
  return digestOfJson(server.writerOf(values), DIGEST_BYTES);
}
