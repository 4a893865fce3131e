import { decodeText, parseNames } from "./engine";
import { invalidRequest, outOfRoom, PARSE_ERROR, RpcError } from "./errors";
import { textOf, type Span } from "./json/cursor";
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
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const MAX_ID_CHARS = 256;

/** A message's bytes, and the few fields that have been taken from them. */
export class Message implements Span {
  declare readonly server: Server;
  declare buffer: ArrayBuffer;
  declare start: number;
  declare end: number;
  /** About how many JSON values have been made of it. */
  declare values: number;
  declare params: Fields | undefined;
  declare private text: string | undefined;
  declare private names: readonly string[] | undefined;

  constructor(server: Server, buffer: ArrayBuffer, start: number, end: number) {
    this.server = server;
    this.buffer = buffer;
    this.start = start;
    this.end = end;
  }

  /** About what the values taken from it hold. */
  get weight(): number {
    return this.end - this.start + this.values * (VALUE_BYTES >> 1);
  }

  /** Checks the message against the limits and parses it, keeping the names that the last message needed. */
  parse(): unknown {
    const { server, start, end } = this;
    let text: string;
    try {
      text = this.text = decodeText(this.buffer, start, end);
    } catch {
      throw new RpcError(PARSE_ERROR, "Parse error: the message is not UTF-8", undefined, 400);
    }
    const values = (this.values = countValues(this, text, server.limits));
    if (server.heldBytes !== 0 && !server.hasRoom((end - start) * 3 + values * VALUE_BYTES)) throw outOfRoom();
    try {
      return parseNames(text, (this.names = server.likelyNames));
    } catch {
      throw new RpcError(PARSE_ERROR, "Parse error: the message is not valid JSON", undefined, 400);
    }
  }

  /** The params, with at least these names (see `fieldNames`). Parses again unless the guess was right. */
  fields(names: readonly string[]): Fields {
    if (this.names !== names) {
      this.params = undefined;
      this.params = (parseNames(this.text ?? textOf(this), names) as Fields).params as Fields | undefined;
      this.names = this.server.likelyNames = names;
    }
    return this.params ?? {};
  }

  /** The value at a path with every name in it, its objects as Maps. Slower than `fields`. */
  read(...path: string[]): OpenJson | undefined {
    this.forgetFields();
    const span = locate(this, path);
    const { limits, heldBytes } = this.server;
    if (span === undefined) return undefined;
    // No name is left out here, so there may be more values than `parse` found room for.
    const most = Math.min(limits.maxValues, (span.end - span.start) * 2);
    if (heldBytes !== 0 && !this.server.hasRoom(most * VALUE_BYTES)) throw outOfRoom();
    return readOpenJson(span, limits.maxValues, this);
  }

  /** False if the message surely lacks a name. One native search, where `has` walks the message. */
  mayMention(name: string): boolean {
    return this.text === undefined || this.text.includes(name) || this.text.includes("\\u00");
  }

  /** Whether there is a value at a path. */
  has(...path: string[]): boolean {
    return locate(this, path) !== undefined;
  }

  /** The string or integer at a path exactly as it was written, since a 64-bit integer does not survive parsing. */
  identifier(...path: string[]): string | undefined {
    try {
      const span = locate(this, path);
      if (span === undefined || span.end - span.start > MAX_ID_CHARS) return undefined;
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
    // Nearly every client writes an id as JSON.stringify would, which one search confirms.
    const usual = typeof id === "string" ? JSON.stringify(id) : Number.isSafeInteger(id) ? `${id}` : undefined;
    if (usual !== undefined && usual.length <= MAX_ID_CHARS) {
      const text = this.text!;
      if (text.indexOf(`"id":${usual},`) >= 0 || text.endsWith(`"id":${usual}}`)) return usual;
      if (text.indexOf(`"id": ${usual},`) >= 0 || text.endsWith(`"id": ${usual}}`)) return usual;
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
