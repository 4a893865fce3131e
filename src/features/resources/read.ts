import type { Asker, Catalog, Entry } from "../../catalog";
import type { Binary, ResourceContents, Text } from "../../content";
import { INVALID_PARAMS, RpcError } from "../../errors";
import { isBytes, isStream, type Bytes } from "../../json/strings";
import { JsonText, shortJson } from "../../json/writer";
import { withCacheHints, type CacheHints } from "../../list";
import { fieldNames, isFields, type Fields } from "../../message";
import { targetName } from "../../negotiation";
import { resultOf, type Request, type Result } from "../../request";
import { MODERN } from "../../versions";
import { matchTemplate, type UriTemplate } from "./uri-template";

interface ReadResult extends CacheHints {
  readonly contents: readonly ResourceContents[];
  readonly _meta?: Fields;
}

/** Text, bytes, a generator of either, a value to send as JSON, a full result, or undefined for "not found". */
export type ResourceOutput = Text | Binary | ReadResult | object | number | boolean | undefined;

export interface Readable extends Entry, CacheHints {
  readonly mimeType: string | undefined;
  readonly template?: UriTemplate;
  readonly read: (...args: never[]) => ResourceOutput | Promise<ResourceOutput>;
}

const LEGACY_NOT_FOUND = -32002;
const NAMES = fieldNames("uri");

export function readResource(request: Request): Result | undefined {
  const uri = (request.named = targetName(request, "uri", request.fields(NAMES).uri));
  const found = findResource(request.server.catalog, uri, request);
  if (found === undefined) throw notFound(request, uri);
  return read(request, found.entry, uri, found.variables ? [found.variables, request] : [request]);
}

/** The resource, or else the first template, that serves a URI to a caller. */
export function findResource(
  catalog: Catalog,
  uri: string,
  asker?: Asker,
): { entry: Readable; variables?: object } | undefined {
  const resource = catalog.find("resources", uri, asker) as Readable | undefined;
  if (resource !== undefined) return { entry: resource };
  for (const entry of catalog.entries("resourceTemplates", asker) as Iterable<Readable>) {
    const variables = matchTemplate(entry.template!, uri);
    if (variables === undefined || (uri.startsWith("file:") && Object.values(variables).some(leavesFolder))) continue;
    return { entry, variables };
  }
}

/** A handler that joins the value to a folder's path must not be led out of it. */
function leavesFolder(value: string): boolean {
  return `/${value}/`.includes("/../") || value.startsWith("/") || value.includes("\\") || value.includes("\0");
}

export function notFound(request: Request, uri: string): RpcError {
  return new RpcError(request.protocolVersion === MODERN ? INVALID_PARAMS : LEGACY_NOT_FOUND, "Resource not found", {
    uri,
  });
}

function read(request: Request, entry: Readable, uri: string, args: unknown[]): Result | undefined {
  request.begin(entry);
  return resultOf(request, entry.read(...(args as never[])), (output) => {
    if (output === undefined) throw notFound(request, uri);
    const result = isFullResult(output) ? { ...output } : { contents: [contentsOf(request, entry, uri, output)] };
    return withCacheHints(request, result, entry);
  });
}

function isFullResult(output: unknown): output is ReadResult {
  return (
    isFields(output) && Array.isArray(output.contents) && output.contents.every((item) => typeof item?.uri === "string")
  );
}

function contentsOf(request: Request, { mimeType }: Readable, uri: string, output: unknown): Fields {
  if (typeof output === "string") return { uri, mimeType, text: output };
  if (isBytes(output)) return { uri, mimeType, blob: output };
  if (!isStream(output)) {
    const { pieceChars } = request.server.limits;
    const text = shortJson(output, pieceChars) ?? new JsonText(output, pieceChars);
    return { uri, mimeType: mimeType ?? "application/json", text };
  }
  const first = output.next();
  if (first.done) return { uri, mimeType, text: "" };
  return { uri, mimeType, [isBytes(first.value) ? "blob" : "text"]: resumed(first.value, output) };
}

/** The stream with its first piece put back. It is no generator, since one that never started cannot clean up. */
function resumed(first: string | Bytes | undefined, rest: Iterator<string | Bytes>): IterableIterator<string | Bytes> {
  return {
    next() {
      const value = first;
      first = undefined;
      return value === undefined ? rest.next() : { value, done: false };
    },
    return: () => rest.return?.() ?? { value: undefined, done: true },
    [Symbol.iterator]() {
      return this;
    },
  };
}
