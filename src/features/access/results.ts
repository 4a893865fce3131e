// Measuring and copying a result, whose streams can be read only once.
import { encodeText } from "../../engine";
import { isStream, StringPieces } from "../../json/strings";
import { JsonText, JsonWriter, RawJson } from "../../json/writer";
import type { Fields } from "../../message";
import type { Result } from "../../request";
import type { Server } from "../../server";

/** The deepest that MCP has a text: messages, a message, its content, its resource. */
const STREAM_DEPTH = 5;

/** The largest result that is kept, or read ahead to learn its size. */
export function mostKeptBytes({ limits }: Server): number {
  return limits.maxKeptBytes >> 2;
}

/** A stream whose start has been read. */
export class OpenStream implements IterableIterator<string> {
  /** Set if it holds no secret any more. */
  declare redacted: boolean | undefined;
  declare protected start: string;
  declare protected readonly rest: Iterator<string>;

  constructor(start: string, rest: Iterator<string>) {
    this.start = start;
    this.rest = rest;
  }

  next(): IteratorResult<string> {
    const value = this.start;
    this.start = "";
    return value === "" ? this.rest.next() : { done: false, value };
  }

  return(): IteratorResult<string> {
    this.rest.return?.();
    return { done: true, value: undefined };
  }

  [Symbol.iterator](): this {
    return this;
  }
}

type Replace = (stream: IterableIterator<unknown>) => unknown;

/** The value with its streams replaced. Only what leads to one is copied. */
export function mapStreams<Value>(value: Value, replace: Replace, depth = STREAM_DEPTH): Value {
  if (typeof value !== "object" || value === null || value instanceof JsonText) return value;
  if (isStream(value)) return replace(value) as Value;
  const isArray = Array.isArray(value);
  if (depth === 0 || !(isArray || value.constructor === Object)) return value;
  let copy = value as Fields;
  for (const name in value) {
    // It can hold no stream, and may be wide.
    if (name === "structuredContent") continue;
    const mapped = mapStreams(value[name], replace, depth - 1);
    if (mapped === value[name]) continue;
    if (copy === value) copy = (isArray ? [...value] : { ...value }) as Fields;
    copy[name] = mapped;
  }
  return copy as Value;
}

/** The result with each stream read ahead, up to `most` bytes in all. One that ends by then becomes a string. */
export function readAhead(server: Server, result: Fields, most: number): Fields {
  let room = most;
  return mapStreams(result, (stream) => {
    if (stream instanceof OpenStream) return stream;
    // Bytes come out as base64, which may stand wherever they do.
    const pieces = new StringPieces(stream, Math.min(server.limits.pieceChars, 256), false);
    let start = "";
    while (room >= 0) {
      const { done, value } = pieces.next();
      if (done) return start;
      start += value;
      room -= encodeText(value).byteLength;
    }
    return new OpenStream(start, pieces);
  });
}

/** Ends the streams of a result that is not going to be sent, so that their `finally` blocks run. */
export function discard(result: Fields): void {
  mapStreams(result, (stream) => (stream.return?.(), stream));
}

class Measurer extends JsonWriter {
  declare hasStreams: boolean | undefined;

  protected override begin(value: unknown): string | undefined {
    if (!isStream(value) || value instanceof JsonText) return super.begin(value);
    this.hasStreams = true;
    return '""';
  }
}

export interface Size {
  /** Of the JSON, without its streams. Counting stops once it is past the most that was asked for. */
  readonly bytes: number;
  readonly hasStreams: boolean;
}

export function measure(server: Server, value: unknown, most: number): Size {
  const writer = new Measurer(value, server.limits.pieceChars);
  let bytes = 0;
  while (!writer.done && bytes <= most) bytes += encodeText(writer.next()).byteLength;
  return { bytes, hasStreams: writer.hasStreams === true };
}

/** A result that can be sent again, and what it holds. */
export interface Copy {
  readonly result: Result;
  readonly bytes: number;
}

/** What a member of a copy takes beyond its text. */
const MEMBER_BYTES = 80;

/** A copy that later changes to the handler's objects do not reach, unless the result is too large. */
export function copyOf(server: Server, result: Result): Copy | undefined {
  const most = mostKeptBytes(server);
  if (typeof result === "string") {
    const bytes = encodeText(result).byteLength;
    return bytes > most ? undefined : { result, bytes };
  }
  const size = measure(server, result, most);
  if (size.hasStreams || size.bytes > most) return undefined;
  let bytes = size.bytes;
  const copyMembers = (fields: Fields): Fields => {
    const copy: Fields = {};
    for (const name of Object.keys(fields)) {
      const value = fields[name];
      if (value === undefined) continue;
      bytes += MEMBER_BYTES;
      if (typeof value !== "object" || value === null) copy[name] = value;
      else copy[name] = name === "_meta" && fields === result ? copyMembers(value as Fields) : written(server, value);
    }
    return copy;
  };
  return { result: copyMembers(result), bytes };
}

/** A small value as the text that would be sent. */
export function written(server: Server, value: unknown): RawJson {
  const writer = server.writerOf(value);
  let json = "";
  while (!writer.done) json += writer.next();
  return new RawJson(json);
}
