// Lists, page after page.
import { quote } from "../errors";
import type { Schema } from "../schema/index";
import { MODERN } from "../versions";
import { MAX_PAGES } from "./budget";
import { Cache, type Stamp } from "./cache";
import type { Call } from "./call";
import { badReply } from "./errors";
import { bytesOf, textIn, type JsonMap } from "./json";
import { listIn, plain } from "./plain";
import { request, type Asking } from "./request";
import { headersOf, readToolList, SCHEMA_NAMES, type RemoteSchema } from "./tool-schemas";
import type { ListedTool } from "./types";

export interface ListKind<Item> extends Pick<Asking, "method" | "read"> {
  /** The member of the result that holds the items, and the one that each item must have. */
  readonly member: string;
  readonly key: string;
  /** Undefined leaves the item out. */
  convert(item: JsonMap, call: Call, page: JsonMap, stamp: Stamp): Item | undefined;
}

export const TOOLS: ListKind<ListedTool> = Object.freeze({
  method: "tools/list",
  member: "tools",
  key: "name",
  read: readToolList,
  convert: convertTool,
});

export function listKind<Item>(method: string, member: string, key: string): ListKind<Item> {
  return { method, member, key, convert: plain };
}

/** All the items, or with `each` none. What is gathered counts against the client's memory. */
export async function list<Item>(call: Call, kind: ListKind<Item>, each?: (item: Item) => unknown): Promise<Item[]> {
  const { method, member, key, read } = kind;
  const all: Item[] = [];
  let cursor: string | undefined;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const stamp = Cache.of(call.budget).stamp();
    const page = await request(call, { method, params: { cursor }, subject: cursor ?? "", read });
    const items = listIn(page, member, key);
    for (let source; (source = items.shift());) {
      const item = kind.convert(source, call, page, stamp);
      if (item === undefined) continue;
      if (each) await call.until(() => each(item));
      else all.push(item);
    }
    const next = textIn(page, "nextCursor");
    page.clear();
    if (!next) return all;
    if (next === cursor) throw badReply("its next page is the same page");
    call.keptBytes = each ? call.keptBytes + bytesOf(next) - bytesOf(cursor) : call.heldBytes - call.rawBytes;
    cursor = next;
  }
  throw badReply(`the list has over ${MAX_PAGES} pages`);
}

/** The key in the cache of the headers that a tool wants. A change to the tools clears it. */
function headersKey(tool: string): string {
  return `tools/headers ${tool}`;
}

/** The headers that a tool wanted when it was last listed. They are kept as text, which takes a sixth of the room. */
export function learntHeaders(call: Call, tool: string): Schema["headers"] | undefined {
  const text = call.budget.cache?.get(headersKey(tool)) as string | undefined;
  return text === undefined ? undefined : (JSON.parse(text) as string[][]).map(([name, ...path]) => ({ name, path }));
}

function convertTool(source: JsonMap, call: Call, page: JsonMap, stamp: Stamp): ListedTool | undefined {
  const session = call.budget;
  const [inputSchema, outputSchema] = SCHEMA_NAMES.map(
    (name) => source.get(name) as unknown as RemoteSchema | undefined,
  );
  for (const name of SCHEMA_NAMES) source.delete(name);
  const tool = Object.assign(plain<ListedTool>(source), { inputSchema }, outputSchema && { outputSchema });
  if (!session.transport.isHttp || session.version !== MODERN) return tool;
  let headers: Schema["headers"];
  try {
    headers = inputSchema ? headersOf(inputSchema, call) : [];
  } catch (thrown) {
    return void session.log(`The tool ${quote(tool.name)} is left out`, thrown);
  }
  // They outlive the page, since a server says when they are wrong.
  const text = JSON.stringify(headers.map(({ name, path }) => [name, ...path]));
  const ttlMs = headers.length ? Infinity : 0;
  Cache.of(session).set(headersKey(tool.name), text, bytesOf(text), ttlMs, page.get("cacheScope"), stamp);
  return tool;
}
