import type { Fields } from "../message";
import { plainJson } from "./plain";
import { isBytes, isStream, StringPieces } from "./strings";

/** JSON text that is written as it is. */
export class RawJson {
  declare readonly json: string;

  constructor(json: string) {
    this.json = json;
  }
}

/** JSON text that is written as it is, a piece at a time. `source` is what the pieces are made from. */
export class RawPieces {
  declare readonly pieces: Iterator<string>;
  declare readonly source: unknown;

  constructor(pieces: Iterator<string>, source: unknown) {
    this.pieces = pieces;
    this.source = source;
  }
}

/** An array whose items are made only as they are written. */
export class LazyArray {
  declare readonly items: Iterator<unknown>;

  constructor(items: Iterator<unknown>) {
    this.items = items;
  }
}

/** An array, object or string that has been opened. */
interface Frame {
  readonly outer: Frame | undefined;
  readonly depth: number;
  /** An array's items, an object's names or a string's pieces. */
  readonly items: Iterator<unknown>;
  /** "]", "}", a quote or nothing, unless `closeWith` has replaced it. */
  closer: string;
  readonly owner: object | undefined;
  separator: string;
}

const MAX_DEPTH = 48;

// Looking up a global walks the list of them all.
const { stringify } = JSON;
const { isArray } = Array;
const PLAIN = Object;

/**
 * Writes a value as JSON a piece at a time, so that a result may be far larger than the heap.
 * Unlike `JSON.stringify` on XS it takes preloaded objects, Maps, bytes and streams, and it does not recurse.
 */
export class JsonWriter {
  declare readonly value: unknown;
  /** The id of the request that the value answers. */
  declare id: RawJson | undefined;
  declare protected readonly size: number;
  declare private readonly repeatable: boolean;
  declare private frame: Frame | undefined;
  declare private started: boolean;

  /** With `repeatable`, a stream is an error: the value is going to be written again, and would be empty then. */
  constructor(value: unknown, pieceChars: number, repeatable = false) {
    this.value = value;
    this.size = pieceChars;
    this.repeatable = repeatable;
    this.started = false;
  }

  get done(): boolean {
    return this.started && !this.frame;
  }

  /**
   * The next piece. Throws what a stream throws, and on a value that JSON cannot hold.
   * With `shallow` it stops before a long string or a stream, which take much more of the stack.
   */
  next(shallow = false): string {
    let piece = this.started ? "" : (this.begin(this.value) ?? "null");
    this.started = true;
    for (let room = this.size; room > 0 && this.frame;) {
      if (shallow && this.frame.closer !== "}" && this.frame.closer !== "]") break;
      const text = this.step(this.frame);
      piece += text;
      room -= text.length;
    }
    return piece;
  }

  /** Ends the value with this text in place of its last brace. The value must have begun, and not be done. */
  closeWith(text: string): void {
    let frame = this.frame!;
    while (frame.outer) frame = frame.outer;
    frame.closer = text;
  }

  /** Ends the streams that are open, so that their `finally` blocks run. */
  abandon(): void {
    for (; this.frame; this.frame = this.frame.outer) {
      try {
        this.frame.items.return?.();
      } catch {
        // Nobody is left to tell.
      }
    }
  }

  private step(frame: Frame): string {
    const { done, value: item } = frame.items.next();
    const { closer, owner, separator } = frame;
    if (done) {
      this.frame = frame.outer;
      return closer;
    }
    if (closer === "]") {
      frame.separator = ",";
      return separator + (this.begin(item) ?? "null");
    }
    if (owner === undefined) return item as string;
    const member = owner.constructor === PLAIN ? (owner as Fields)[item as string] : memberOf(owner, item);
    const text = member === undefined ? undefined : this.begin(member);
    if (text === undefined) return "";
    frame.separator = ",";
    return separator.concat(stringify("" + item), ":", text);
  }

  /** The whole of a small value, or the opening of a large one. Undefined for what JSON leaves out. */
  protected begin(value: unknown): string | undefined {
    const size = this.size;
    if (typeof value !== "object" || value === null) {
      if (typeof value !== "string" || value.length <= size) return stringify(value);
    } else if (value.constructor === RawJson) {
      const json = (value as RawJson).json;
      return json.length <= size ? json : this.open("", new StringPieces(json, size, false), "");
    } else if (isArray(value)) {
      return this.whole(value) ?? this.open("[", value.values(), "]");
    } else if (typeof (value as Date).toJSON === "function") {
      const json: unknown = (value as Date).toJSON();
      return typeof json === "object" && json !== null ? this.openObject(json) : this.begin(json);
    } else if (isStream(value)) {
      if (this.repeatable) throw new TypeError("a structured value cannot hold a stream");
      return this.open('"', new StringPieces(value, size, true), '"');
    } else if (value.constructor === PLAIN) {
      return this.whole(value) ?? this.openObject(value);
    } else if (!isBytes(value)) {
      return this.openObject(value);
    }
    return this.open('"', new StringPieces(value, size, true), '"');
  }

  /** The JSON of an object or array that need not be opened. */
  protected whole(value: object): string | undefined {
    return plainJson(value, this.size);
  }

  protected openObject(value: object): string {
    // Comparing constructors takes XS a tenth of the time of `instanceof`.
    const kind = value.constructor;
    if (kind === RawPieces) return this.open("", (value as RawPieces).pieces, "");
    if (kind === LazyArray) return this.open("[", (value as LazyArray).items, "]");
    if (kind !== PLAIN) {
      if (value instanceof Map) return this.open("{", Map.prototype.keys.call(value), "}", value);
      if (value instanceof RawJson) return this.begin(new RawJson(value.json))!;
    }
    if (Symbol.iterator in value) return this.open("[", (value as Iterable<unknown>)[Symbol.iterator](), "]");
    return this.open("{", Object.keys(value).values(), "}", value);
  }

  private open(opener: string, items: Iterator<unknown>, closer: string, owner?: object): string {
    const outer = this.frame;
    const depth = !outer ? 1 : outer.depth + 1;
    if (depth > MAX_DEPTH) throw new TypeError(`the value contains itself or is nested over ${MAX_DEPTH} deep`);
    this.frame = { outer, depth, items, closer, owner, separator: "" };
    return opener;
  }
}

/** The own member of an object, array or Map. A Map of arguments may hide its methods behind names such as "get". */
export function memberOf(owner: object, name: unknown): unknown {
  if (owner.constructor !== Object && owner instanceof Map) return Map.prototype.get.call(owner, name);
  return Object.hasOwn(owner, name as string) ? (owner as Record<string, unknown>)[name as string] : undefined;
}

/** The JSON of a value, in pieces. As a stream within a result, it is that JSON as a string, and can be read again. */
export class JsonText implements IterableIterator<string> {
  declare readonly value: unknown;
  declare private readonly pieceChars: number;
  declare private writer: JsonWriter | undefined;

  constructor(value: unknown, pieceChars: number) {
    this.value = value;
    this.pieceChars = pieceChars;
  }

  next(): IteratorResult<string> {
    const writer = (this.writer ??= new JsonWriter(this.value, this.pieceChars, true));
    return writer.done ? { done: true, value: undefined } : { done: false, value: writer.next() };
  }

  [Symbol.iterator](): JsonText {
    return new JsonText(this.value, this.pieceChars);
  }
}

/** The JSON of a value that holds no stream, if it is one piece. */
export function shortJson(value: unknown, pieceChars: number): string | undefined {
  const writer = new JsonWriter(value, pieceChars, true);
  const json = writer.next();
  return writer.done ? json : undefined;
}

/** The JSON of a value that is known to be small. */
export function toJson(value: unknown): string {
  return new JsonWriter(value, 1 << 30).next();
}

/** A small value, written once while the app loads so that its text stays in flash. */
export function prewritten(value: unknown): RawJson {
  return Object.freeze(new RawJson(toJson(value)));
}
