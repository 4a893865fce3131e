// The schemas in a list of tools. They are most of its values, and few apps read them, so they stay text.
import { encodeText } from "../engine";
import { quote } from "../errors";
import { JsonCursor, OPEN_OBJECT, type Span } from "../json/cursor";
import { locate } from "../json/locate";
import { readOpenJson, type OpenJson } from "../json/read";
import { memberOf, RawJson } from "../json/writer";
import { headerFault } from "../schema/header-rule";
import type { Schema } from "../schema/index";
import { Share } from "./budget";
import type { Call } from "./call";
import { checkedText, readObject, type JsonMap } from "./json";

export const SCHEMA_NAMES = Object.freeze(["inputSchema", "outputSchema"] as const);

const SCHEMA_BYTES = 96;
const MAX_HEADERS = 32;
/** Keywords whose value is data, and those whose value holds schemas under names of the author's choosing. */
const DATA = Object.freeze(["const", "default", "enum", "examples"]);
const BY_NAME = Object.freeze(["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"]);

/**
 * A tool's schema, as the server wrote it in `json`. In a request or a result it is written out unchanged.
 *
 * @example const properties = tool.inputSchema?.read().get("properties");
 */
export class RemoteSchema extends RawJson {
  declare private readonly maxValues: number;

  constructor(json: string, maxValues: number) {
    super(json);
    this.maxValues = maxValues;
  }

  /** The schema, with its objects as Maps. Throws if it is over `maxValues`. */
  read(): Map<string, OpenJson> {
    return readOpenJson(spanOf(this.json), this.maxValues, { values: 0 }) as JsonMap;
  }
}

function spanOf(text: string): Span {
  const buffer = encodeText(text);
  return { buffer, start: 0, end: buffer.byteLength };
}

/** As `readObject`, for a listed tool. Each schema is a `RemoteSchema`. It moves the tool's bytes where they lie. */
export function readTool(tool: Span, share: Share): JsonMap {
  const schemas = new Map<string, RemoteSchema>();
  for (const name of SCHEMA_NAMES) {
    const span = locate(tool, [name]);
    if (span === undefined || new JsonCursor(span).next() !== OPEN_OBJECT) continue;
    schemas.set(name, new RemoteSchema(checkedText(span, share), share.budget.limits.maxValues));
    share.hold(share.heldBytes + span.end - span.start + SCHEMA_BYTES);
    // A 0 takes its place.
    new Uint8Array(tool.buffer).fill(0x30, span.start, span.start + 1).copyWithin(span.start + 1, span.end, tool.end);
    tool = { ...tool, end: tool.end - (span.end - span.start - 1) };
  }
  const members = readObject(tool, share);
  for (const name of SCHEMA_NAMES) (members as Map<string, unknown>).set(name, schemas.get(name));
  return members;
}

/** The arguments that a schema wants repeated in headers. Throws if an annotation is invalid. */
export function headersOf({ json }: RemoteSchema, call: Call): Schema["headers"] {
  if (!json.includes("x-mcp-header") && !json.includes("\\u")) return [];
  const share = new Share(call.budget);
  try {
    return findHeaders(readObject(spanOf(json), share));
  } finally {
    share.count(0);
  }
}

function findHeaders(root: JsonMap): Schema["headers"] {
  const headers: { name: string; path: string[] }[] = [];
  // A path is undefined once anything but "properties" has led there.
  const pending: [OpenJson, string[] | undefined][] = [[root, []]];
  const visit = (value: OpenJson, path?: string[]): unknown => value instanceof Object && pending.push([value, path]);
  while (pending.length) {
    const [schema, path] = pending.pop()!;
    if (Array.isArray(schema)) for (const item of schema) visit(item);
    if (!(schema instanceof Map)) continue;
    for (const [keyword, value] of schema) {
      if (BY_NAME.includes(keyword) && value instanceof Map) {
        for (const [name, inner] of value) visit(inner, keyword === "properties" ? path?.concat(name) : undefined);
      } else if (!DATA.includes(keyword)) visit(value);
    }
    const name = schema.get("x-mcp-header");
    if (name === undefined) continue;
    const shown = typeof name === "string" ? quote(name) : "that";
    const fault = headerFault({ name, shown, path, types: [schema.get("type") ?? []].flat() }, headers);
    if (fault) throw new Error(fault);
    if (headers.push({ name: name as string, path: path! }) > MAX_HEADERS) throw new Error("it has too many headers");
  }
  return headers;
}

/** The Mcp-Param headers of a call. */
export function paramHeaders(headers: Schema["headers"], args: object): [string, string][] {
  const found: [string, string][] = [];
  for (const { name, path } of headers) {
    const value = path.reduce(ownMember, args);
    if (value !== undefined && typeof value !== "object") found.push([`Mcp-Param-${name}`, `${value}`]);
  }
  return found;
}

/** Even a look-up would make XS keep the server's name for good, so the name is first sought among the owner's. */
function ownMember(owner: unknown, name: string): unknown {
  const has = owner instanceof Map || (owner instanceof Object && Object.keys(owner).includes(name));
  return has ? memberOf(owner, name) : undefined;
}
