import { decodeLoosely, decodeText, parseNames } from "./engine";
import { invalidRequest, outOfRoom, PARSE_ERROR, RpcError } from "./errors";
import { JsonCursor, OPEN_ARRAY, OPEN_OBJECT, textOf, type Span } from "./json/cursor";
import { countValues } from "./json/guard";
import { locate } from "./json/locate";
import { readOpenJson, type OpenJson } from "./json/read";
import { VALUE_BYTES } from "./limits";
import type { Server } from "./server";
import { CAPABILITIES_KEY, VERSION_KEY } from "./versions";

/** A JSON object of which only the names that were asked for can be relied on. */
export type Fields = Record<string, unknown>;

/** A list of the names to parse: the envelope's, and these. Make it at load time. */
export function fieldNames(...names: readonly string[]): readonly string[] {
  const envelope = ["jsonrpc", "id", "method", "params", "name", "_meta", VERSION_KEY, CAPABILITIES_KEY];
  return Object.freeze([...new Set([...envelope, ...names])]);
}

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && (value.constructor === Object || !Array.isArray(value));
}

const MAX_ID_CHARS = 256;

/** A message's bytes, and the few fields that have been taken from them. */
export abstract class Message implements Span {
  declare server: Server;
  declare buffer: ArrayBuffer;
  declare start: number;
  declare end: number;
  /** About how many JSON values have been made of it. */
  declare values: number;
  declare params: Fields | undefined;
  declare text: string | undefined;
  declare protected names: readonly string[] | undefined;

  /** About what the values taken from it hold. */
  get weight(): number {
    return this.end - this.start + this.values * (VALUE_BYTES >> 1);
  }

  /** Checks the message against the limits and parses it, keeping the names that the last message needed. */
  parse(): unknown {
    const server = this.server;
    const crowded = server.heldBytes !== 0;
    if (crowded && !server.makeRoom((this.end - this.start) * 3)) throw outOfRoom();
    let text: string | undefined;
    try {
      text = this.text = decodeText(this.buffer, this.start, this.end);
      const values = (this.values = countValues(this, text, server.limits));
      if (crowded && !server.makeRoom((this.end - this.start) * 3 + values * VALUE_BYTES)) throw outOfRoom();
      this.names = server.likelyNames;
      return parseNames(text, server.parsedNames);
    } catch (thrown) {
      if (thrown instanceof RpcError) throw thrown;
      const expected = text === undefined ? "UTF-8" : "valid JSON";
      throw new RpcError(PARSE_ERROR, `Parse error: the message is not ${expected}`, undefined, 400);
    }
  }

  /** The params, with at least these names (see `fieldNames`). Parses again unless the guess was right. */
  fields(names: readonly string[]): Fields {
    if (this.names !== names) {
      this.params = undefined;
      this.server.expectNames(names);
      this.params = (parseNames(this.text ?? textOf(this), this.server.parsedNames) as Fields).params as Fields;
      this.names = names;
    }
    return this.params ?? {};
  }

  /** The value at a path if it is a string, number, boolean or null. An object or array comes without its contents. */
  peek(...path: string[]): unknown {
    if (this.text === undefined && !this.server.makeRoom((this.end - this.start) * 3)) return peekSlowly(this, path);
    const text = this.text ?? textOf(this);
    // One search shows that most messages lack the name. A client could have written it with escapes, though.
    const last = path[path.length - 1];
    if (!text.includes(last.slice(last.lastIndexOf("/") + 1)) && !text.includes("\\u")) return undefined;
    let value = parseNames(text, path);
    for (let at = 0; at < path.length; at++) {
      if (!isFields(value) || !Object.hasOwn(value, path[at])) return undefined;
      value = value[path[at]];
    }
    return value;
  }

  /** Whether there is a value at a path. */
  has(...path: string[]): boolean {
    return this.peek(...path) !== undefined;
  }

  /** The value at a path with every name in it, its objects as Maps. Slower than `fields`. */
  read(...path: string[]): OpenJson | undefined {
    const known = path.length === 2 && path[0] === "params" && this.names?.includes(path[1]);
    const value = known ? this.params?.[path[1]] : this.peek(...path);
    if (typeof value !== "object" || value === null) return value as OpenJson | undefined;
    const span = this.find(path);
    this.forgetFields();
    return this.readSpan(span);
  }

  /** As `read`, for the value that begins a span. */
  readSpan(span: Span): OpenJson {
    // No name is left out here, so there may be more values than `parse` found room for. Each takes about twice as
    // much as a parsed one, between its Map entry and the lists that validation makes.
    this.server.makeRoom((this.end - this.start) * 2 + (span.end - span.start) * VALUE_BYTES);
    const { limits, heldBytes } = this.server;
    const free = limits.maxHeldBytes - heldBytes - (this.end - this.start) * 2;
    return readOpenJson(span, limits.maxValues, this, heldBytes === 0 ? Infinity : free / (VALUE_BYTES * 2));
  }

  /** Bytes that begin with the value at a path, which is known to be there. */
  find(path: readonly string[]): Span {
    // In ASCII without escaped names, a name that occurs once is that one, and the rest need not be walked.
    const { text, buffer, start, end } = this;
    const name = `"${path[path.length - 1]}"`;
    const at = text?.length === end - start && !name.includes("/") ? text.indexOf(name) : -1;
    if (at < 0 || text!.includes("\\u") || text!.includes(name, at + 1)) return locate(this, path)!;
    return { buffer, start: start + at + name.length, end };
  }

  /** The string or integer at a path exactly as it was written, since a 64-bit integer does not survive parsing. */
  identifier(...path: string[]): string | undefined {
    try {
      const span = locate(this, path);
      if (!span || span.end - span.start > MAX_ID_CHARS) return undefined;
      const written = textOf(span);
      // Only a string or a number may reach the parser: this runs on messages that were refused, too.
      if (written[0] > "9") return undefined;
      const value: unknown = JSON.parse(written);
      return typeof value === "string" || Number.isInteger(value) ? written : undefined;
    } catch {
      return undefined;
    }
  }

  /** The parsed id as it was written. */
  writtenId(id: unknown): string {
    const usual = typeof id === "number" && (id | 0) === id ? "" + id : usualJson(id);
    if (usual !== undefined) {
      // Most clients put it last, where it can only be the message's own.
      const last = ',"id":' + usual + "}";
      const end = this.end;
      const start = end - last.length;
      if (start > this.start && decodeLoosely(this.buffer, start, end) === last) return usual;
      if (isOnlyId(this.text!, usual)) return usual;
    }
    const written = this.identifier("id");
    if (written !== undefined) return written;
    throw invalidRequest(`"id" must be an integer or a string of at most ${MAX_ID_CHARS} bytes`);
  }

  /** Frees all but the message's own bytes, for a request that is not answered at once. */
  shrink(): void {
    const { buffer, start, end } = this;
    this.forgetFields();
    if (end - start === buffer.byteLength) return;
    this.buffer = buffer.slice(start, end);
    this.start = 0;
    this.end = end - start;
  }

  /** Frees the whole message, for a request that stays open for long. */
  forgetBytes(): void {
    this.forgetFields();
    this.buffer = new ArrayBuffer(0);
    this.start = this.end = this.values = 0;
  }

  /** Frees the text and the parsed fields. They can be had again from the bytes. */
  forgetFields(): void {
    this.text = this.params = this.names = undefined;
  }
}

/** As `peek`, in next to no memory. */
function peekSlowly(message: Span, path: readonly string[]): unknown {
  const span = locate(message, path);
  if (!span) return undefined;
  const first = new JsonCursor(span).next();
  return first === OPEN_OBJECT ? {} : first === OPEN_ARRAY ? [] : JSON.parse(textOf(span));
}

/** An id or a token as `JSON.stringify` writes it, if it is valid and parsing has not changed it. */
export function usualJson(id: unknown): string | undefined {
  if (typeof id === "string") return id.length <= MAX_ID_CHARS >> 2 ? JSON.stringify(id) : undefined;
  return Number.isSafeInteger(id) ? "" + id : undefined;
}

/** Whether the text has this id, written this way, before any inner object or with no other "id" in it. */
function isOnlyId(text: string, usual: string): boolean {
  const at = text.indexOf('"id":');
  const found = text.slice(at + 5, at + 7 + usual.length).trimStart();
  if (at < 0 || !(found.startsWith(usual + ",") || found.startsWith(usual + "}"))) return false;
  const inner = text.indexOf("{", 1);
  return inner < 0 || inner > at || !text.includes('"id":', at + 1);
}
