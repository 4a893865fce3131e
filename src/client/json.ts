// A server's bytes to values, within the limits. Objects are Maps, so that no name of the server's becomes a property.
import { encodeText, parseNames } from "../engine";
import { BUSY, RpcError } from "../errors";
import { CLOSE_OBJECT, END, JsonCursor, OPEN_OBJECT, QUOTE, textOf, type Span } from "../json/cursor";
import { countValues } from "../json/guard";
import { readOpenJson, type OpenJson } from "../json/read";
import { VALUE_BYTES } from "../limits";
import { noRoom, type Share } from "./budget";
import { badReply } from "./errors";

export type JsonMap = Map<string, OpenJson>;

/** What a value takes in a Map, with the header of its text. */
const OPEN_VALUE_BYTES = 48;
const FEW_NAMES = Object.freeze(["id"]);

/** The text of a span. Throws unless it is JSON within `maxDepth`, which there is room to parse. */
export function checkedText(span: Span, { budget }: Share): string {
  const size = span.end - span.start;
  if (size * 2 > budget.freeBytes) throw noRoom();
  let text: string | undefined;
  try {
    text = textOf(span);
    if (size + countValues(span, text, budget.limits) * VALUE_BYTES <= budget.freeBytes) {
      parseNames(text, FEW_NAMES);
      return text;
    }
  } catch (thrown) {
    throw badReply(thrown instanceof RpcError ? thrown : `it is not ${text === undefined ? "UTF-8" : "valid JSON"}`);
  }
  throw noRoom();
}

/** Reads an object, and adds what it takes to `share`. */
export function readObject(span: Span, share: Share): JsonMap {
  const value = readValue(span, share);
  if (value instanceof Map) return value;
  throw badReply("it is not a JSON object");
}

/** Reads only these members of an object. The rest is stepped over, and takes no memory. */
export function readMembers(span: Span, share: Share, names: readonly string[]): JsonMap {
  const members: JsonMap = new Map();
  const cursor = new JsonCursor(span);
  let token = cursor.next() === OPEN_OBJECT ? cursor.next() : END;
  for (; token === QUOTE; token = cursor.next()) {
    const name = cursor.string();
    cursor.skipValue(cursor.next());
    if (names.includes(name)) members.set(name, readValue(cursor.span(), share));
  }
  if (token !== CLOSE_OBJECT) throw badReply("it is not a JSON object");
  return members;
}

function readValue(span: Span, share: Share): OpenJson {
  checkedText(span, share);
  const { limits, freeBytes } = share.budget;
  const size = span.end - span.start;
  const tally = { values: 0 };
  let value: OpenJson;
  try {
    value = readOpenJson(span, limits.maxValues, tally, (freeBytes - size) / OPEN_VALUE_BYTES);
  } catch (thrown) {
    throw (thrown as RpcError).code === BUSY ? noRoom() : badReply(thrown);
  }
  share.count(share.heldBytes + size + tally.values * OPEN_VALUE_BYTES);
  return value;
}

export function memberIn(value: OpenJson | undefined, name: string): OpenJson | undefined {
  return value instanceof Map ? value.get(name) : undefined;
}

export function textIn(value: OpenJson | undefined, name: string): string | undefined {
  const member = memberIn(value, name);
  return typeof member === "string" ? member : undefined;
}

export function mapIn(value: OpenJson | undefined, name: string): JsonMap | undefined {
  const member = memberIn(value, name);
  return member instanceof Map ? member : undefined;
}

export function textsIn(value: OpenJson | undefined, name: string): string[] | undefined {
  const member = memberIn(value, name);
  return Array.isArray(member) ? member.filter((item) => typeof item === "string") : undefined;
}

/** What a text takes in memory. */
export function bytesOf(text: string | undefined): number {
  return text ? encodeText(text).byteLength : 0;
}

/** The same bytes in a buffer of their own. */
export function copyOf({ buffer, start, end }: Span): Span {
  return { buffer: buffer.slice(start, end), start: 0, end: end - start };
}
