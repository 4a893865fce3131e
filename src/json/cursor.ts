import { decodeText, indexOfByte } from "../engine";

export const QUOTE = 0x22;
export const OPEN_ARRAY = 0x5b;
export const CLOSE_ARRAY = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
export const END = 0;

const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;

/** A run of bytes within a buffer. */
export interface Span {
  readonly buffer: ArrayBuffer;
  readonly start: number;
  readonly end: number;
}

/**
 * Steps over the tokens of JSON in bytes, building nothing. It checks no syntax: that is left to `JSON.parse`.
 * It reads bytes because indexing a string on XS costs time in proportion to the index.
 */
export class JsonCursor implements Span {
  declare readonly buffer: ArrayBuffer;
  /** Where the current token starts and ends in the buffer. */
  declare start: number;
  declare end: number;
  declare private readonly bytes: Uint8Array;
  declare private readonly limit: number;

  constructor(span: Span) {
    this.buffer = span.buffer;
    this.bytes = new Uint8Array(span.buffer, 0, span.end);
    this.limit = span.end;
    this.start = this.end = span.start;
  }

  /** Moves to the next bracket, string or scalar, and returns its first byte, or END. */
  next(): number {
    const bytes = this.bytes;
    let at = this.end;
    let first = bytes[at];
    // Outside a string, bytes past ASCII can only be a byte order mark.
    while (first <= 0x20 || first === COLON || first === COMMA || first > 0x7e) first = bytes[++at];
    if (first === undefined) return END;
    this.start = at;
    if (first === QUOTE) {
      // A quote is escaped when an odd number of backslashes stands before it.
      let before: number;
      do {
        before = at = indexOfByte(this.buffer, '"', at + 1, this.limit);
        if (at < 0) return END;
        while (bytes[before - 1] === BACKSLASH) before--;
      } while ((at - before) & 1);
    } else if (!isBracket(first)) {
      let byte = bytes[at + 1];
      while (byte > COMMA ? byte !== COLON && !isBracket(byte) : byte === 0x2b) byte = bytes[++at + 1];
    }
    this.end = at + 1;
    return first;
  }

  /** Widens the current token, whose first byte is `first`, to the whole value that it begins. */
  skipValue(first: number): void {
    if (first !== OPEN_OBJECT && first !== OPEN_ARRAY) return;
    const start = this.start;
    for (let depth = 1; depth > 0 && first !== END;) {
      first = this.next();
      if (first === OPEN_OBJECT || first === OPEN_ARRAY) depth++;
      else if (first === CLOSE_OBJECT || first === CLOSE_ARRAY) depth--;
    }
    this.start = start;
  }

  /** The value of the current string token. */
  string(): string {
    const escaped = this.bytes[this.start + 1] === 0xef; // Decoding would drop a leading U+FEFF.
    if (!escaped) {
      const text = decodeText(this.buffer, this.start + 1, this.end - 1);
      if (!text.includes("\\")) return text;
    }
    return JSON.parse(textOf(this)) as string;
  }

  span(): Span {
    return { buffer: this.buffer, start: this.start, end: this.end };
  }
}

function isBracket(byte: number): boolean {
  return (byte | 0x20) === OPEN_OBJECT || (byte | 0x20) === CLOSE_OBJECT;
}

export function textOf(span: Span): string {
  return decodeText(span.buffer, span.start, span.end);
}
