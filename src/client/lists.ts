// Lists, page after page.
import { quote } from "../errors";
import type { Span } from "../json/cursor";
import type { Schema } from "../schema/index";
import { MODERN } from "../versions";
import { MAX_PAGES, Share } from "./budget";
import { Cache, type Stamp } from "./cache";
import type { Call } from "./call";
import { BAD_REPLY, badReply, ClientError } from "./errors";
import { Items } from "./items";
import { bytesOf, readObject, textIn, type JsonMap } from "./json";
import { listIn, plain } from "./plain";
import { request } from "./request";
import { headersOf, readTool, SCHEMA_NAMES, type RemoteSchema } from "./tool-schemas";
import type { ListedTool } from "./types";

export interface ListKind<Item> {
  readonly method: string;
  /** The member of the result that holds the items, and the one that each item must have. */
  readonly member: string;
  readonly key: string;
  read(item: Span, share: Share): JsonMap;
  /** Undefined leaves the item out. */
  convert(item: JsonMap, call: Call, stamp: Stamp): Item | undefined;
}

export const TOOLS: ListKind<ListedTool> = Object.freeze({
  method: "tools/list",
  member: "tools",
  key: "name",
  read: readTool,
  convert: convertTool,
});

export function listKind<Item>(method: string, member: string, key: string): ListKind<Item> {
  return { method, member, key, read: readObject, convert: plain };
}

/** All the items, or with `each` none. What is gathered counts against the client's memory. */
export async function list<Item>(call: Call, kind: ListKind<Item>, each?: (item: Item) => unknown): Promise<Item[]> {
  const { method, member, key } = kind;
  const all: Item[] = [];
  const gathered = new Share(call.budget);
  let stamp: Stamp;
  const items = new Items(call, member, (span) => {
    if (each) gathered.count(0);
    const source = kind.read(span, gathered);
    if (textIn(source, key) === undefined) throw badReply(`an item of its list has no "${key}"`);
    const item = kind.convert(source, call, stamp);
    return item && (each ? each(item) : all.push(item));
  });
  const takeItems = items.take.bind(items);
  try {
    for (let pages = 0, cursor: string | undefined; pages < MAX_PAGES; pages++) {
      stamp = Cache.of(call.budget).stamp();
      const next = nextCursorIn(
        await request(call, { method, params: { cursor }, subject: cursor ?? "", takeItems }),
        kind,
      );
      call.keptBytes += bytesOf(next) - bytesOf(cursor);
      call.relax();
      await call.until(() => items.used());
      if (!next) return all;
      if (next === cursor) throw badReply("its next page is the same page");
      cursor = next;
    }
    throw badReply(`the list has over ${MAX_PAGES} pages`);
  } catch (thrown) {
    // A page in the cache may have led to a cursor that the server no longer knows.
    if ((thrown as ClientError).status) call.budget.cache?.clear(method);
    if (all.length === 0 || (thrown as ClientError).code !== BAD_REPLY) throw thrown;
    throw (thrown as Error).message.includes("(maxHeldBytes)") ? tooLong(all.length) : thrown;
  } finally {
    items.close();
    gathered.count(0);
  }
}

function nextCursorIn(page: JsonMap, { member, key }: ListKind<unknown>): string | undefined {
  // Its items have been taken out, unless it is a task's result.
  if (listIn(page, member, key).length > 0) throw badReply("a list cannot come from a task");
  const next = textIn(page, "nextCursor");
  page.clear();
  return next;
}

function tooLong(count: number): ClientError {
  const remedy = "Give the option `each`, which gets one item at a time";
  return new ClientError(BAD_REPLY, `The list does not fit in memory after ${count} items (maxHeldBytes). ${remedy}`);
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

function convertTool(source: JsonMap, call: Call, stamp: Stamp): ListedTool | undefined {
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
  Cache.of(session).set(headersKey(tool.name), text, bytesOf(text), ttlMs, "private", stamp);
  return tool;
}
