// Measuring and copying a result, whose streams can be read only once.
import { encodeText } from "../../engine";
import { isStream, StringPieces } from "../../json/strings";
import { JsonText, JsonWriter, LazyArray, memberOf, RawJson, RawPieces, toJson } from "../../json/writer";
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
  /** Set once it is sent apart from the result that it came in. */
  declare apart: boolean | undefined;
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

/** Whether an object is written as its own properties. */
export function hasMembers(value: object): boolean {
  if (value.constructor === Object) return true;
  const isWritersOwn = value instanceof RawJson || value instanceof RawPieces || value instanceof LazyArray;
  return !(isWritersOwn || Symbol.iterator in value || value instanceof ArrayBuffer);
}

/** An object or array that is being searched, and where it stands in the one round it. */
interface Level {
  readonly outer: Level | undefined;
  readonly name: unknown;
  readonly depth: number;
  readonly names: Iterator<unknown>;
  holder: object;
  copied: boolean;
}

/**
 * The result with its streams replaced, or with `texts` its JSON texts. Only what leads to one is copied.
 * It does not recurse, since the app's generators run on top of it.
 */
export function mapStreams(result: Fields, replace: Replace, texts = false): Fields {
  const top = levelOf(result, undefined, undefined);
  for (let level = top; level !== undefined;) {
    const { done, value: name } = level.names.next();
    // Structured content can hold no stream, and may be wide.
    const member = done || name === "structuredContent" ? undefined : memberOf(level.holder, name);
    if (done) level = level.outer;
    else if (!isStream(member)) level = levelOf(member, level, name) ?? level;
    else if (member instanceof JsonText === texts) putAt(level, name, replace(member));
  }
  return (top?.holder ?? result) as Fields;
}

function levelOf(holder: unknown, outer: Level | undefined, name: unknown): Level | undefined {
  const depth = (outer?.depth ?? 0) + 1;
  if (typeof holder !== "object" || holder === null || depth > STREAM_DEPTH || "toJSON" in holder) return undefined;
  let names: Iterator<unknown>;
  if (holder instanceof Map) names = Map.prototype.keys.call(holder);
  else if (Array.isArray(holder)) names = holder.keys();
  else if (hasMembers(holder)) names = Object.keys(holder).values();
  else return undefined;
  return { outer, name, depth, names, holder, copied: false };
}

function putAt(inner: Level, name: unknown, value: unknown): void {
  if (value === memberOf(inner.holder, name)) return;
  for (let level: Level | undefined = inner; level !== undefined; level = level.outer) {
    const old: object = level.holder;
    if (!level.copied) level.holder = old instanceof Map ? new Map(old) : Array.isArray(old) ? [...old] : { ...old };
    level.copied = true;
    if (level.holder instanceof Map) level.holder.set(name, value);
    else (level.holder as Fields)[name as string] = value;
    name = level.name;
    value = level.holder;
  }
}

/** The result with its JSON texts as strings. They must be known to be small. */
export function withWholeTexts(result: Fields): Fields {
  return mapStreams(result, (text) => toJson((text as JsonText).value), true);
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
  mapStreams(result, (stream) => {
    try {
      stream.return?.();
    } catch {
      // Nobody is left to tell, and this may run from a timer.
    }
    return stream;
  });
}

class Measurer extends JsonWriter {
  declare hasStreams: boolean | undefined;
  /** The values of the JSON texts that it has passed over, since a writer within a writer takes too much stack. */
  declare texts: unknown[] | undefined;

  protected override begin(value: unknown): string | undefined {
    if (!isStream(value)) return super.begin(value);
    if (value instanceof JsonText) (this.texts ??= []).push(value.value);
    else this.hasStreams = true;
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
  for (let at = writer.texts?.length ?? 0; at-- > 0;) {
    const text = new JsonWriter(writer.texts![at], server.limits.pieceChars, true);
    while (!text.done && bytes <= most) bytes += encodeText(JSON.stringify(text.next())).byteLength - 2;
  }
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
  const whole = withWholeTexts(result);
  const copyMembers = (fields: Fields): Fields => {
    const copy: Fields = {};
    for (const name of Object.keys(fields)) {
      const value = fields[name];
      if (value === undefined) continue;
      bytes += MEMBER_BYTES;
      if (typeof value !== "object" || value === null) copy[name] = value;
      else copy[name] = name === "_meta" && fields === whole ? copyMembers(value as Fields) : written(server, value);
    }
    return copy;
  };
  return { result: copyMembers(whole), bytes };
}

/** A small value as the text that would be sent. */
export function written(server: Server, value: unknown): RawJson {
  const writer = server.writerOf(value);
  let json = "";
  while (!writer.done) json += writer.next();
  return new RawJson(json);
}
