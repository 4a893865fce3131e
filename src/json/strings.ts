// The inside of a JSON string, a bounded piece at a time.
import { encodeBase64 } from "../engine";

/** Binary data. It is sent as base64. */
export type Bytes = ArrayBuffer | Uint8Array;

// In pieces. No peer can send a text this long, and a reply that holds one is counted as holding a block too.
const VERY_LONG = 64;
const BLOCK_PIECES = 8;

const FINISHED = Object.freeze({ done: true, value: undefined } as const);

/**
 * Cuts texts into pieces of about `size` characters, and writes bytes as one run of base64 however they are cut.
 * It is no generator, because one would take three times the memory and the stack while a slow client reads.
 */
export class StringPieces implements Iterator<string, undefined> {
  declare private readonly source: Iterator<unknown> | undefined;
  declare private readonly size: number;
  declare private readonly escaped: boolean;
  /** The text or bytes being cut, how long they are, and how much has been taken. */
  declare private item: string | Uint8Array;
  declare private length: number;
  declare private at: number;
  /** Bytes that wait to make a whole piece. */
  declare private group: Uint8Array | undefined;
  declare private filled: number | undefined;

  /** Without `escaped`, texts are passed on as they are. */
  constructor(value: string | Bytes | Iterator<unknown>, size: number, escaped: boolean) {
    this.size = size;
    this.escaped = escaped;
    // A stream that can be read again gives a new iterator.
    this.source = isStream(value) ? (value[Symbol.iterator]?.() ?? value) : undefined;
    this.take(this.source ? "" : value);
    // Each cut costs XS time in proportion to the whole text, so a very long one is cut into blocks first.
    if (typeof value === "string" && escaped && this.length > size * VERY_LONG) {
      this.source = new StringPieces(value, size * BLOCK_PIECES, false);
      this.take("");
    }
  }

  next(): IteratorResult<string, undefined> {
    while (this.at >= this.length) {
      const step = this.source?.next() ?? FINISHED;
      if (step.done) return this.filled ? { done: false, value: this.flush() } : FINISHED;
      this.take(step.value);
    }
    return { done: false, value: typeof this.item === "string" ? this.cutText(this.item) : this.cutBytes(this.item) };
  }

  return(): IteratorResult<string, undefined> {
    this.source?.return?.();
    return FINISHED;
  }

  private take(item: unknown): void {
    if (typeof item !== "string" && !isBytes(item)) throw new TypeError("a stream can only yield strings or bytes");
    this.item = item instanceof ArrayBuffer ? new Uint8Array(item) : item;
    this.length = this.item.length;
    this.at = 0;
  }

  private cutText(text: string): string {
    const { at, size, length } = this;
    let end = at + size < length ? at + size : length;
    let piece = end - at === length ? text : text.slice(at, end);
    // Where strings are UTF-16, a cut must not part a surrogate pair.
    if (end < length && (piece.charCodeAt(size - 1) & ~0x3ff) === 0xd800) piece = piece.slice(0, --end - at);
    this.at = end;
    return this.escaped ? JSON.stringify(piece).slice(1, -1) : piece;
  }

  private cutBytes(bytes: Uint8Array): string {
    const groupBytes = (this.size >> 2) * 3;
    const filled = this.filled ?? 0;
    const taken = bytes.subarray(this.at, (this.at += groupBytes - filled));
    // Copying is slow on XS, so whole groups are encoded where they lie.
    if (taken.length === groupBytes) return encodeBase64(taken);
    (this.group ??= new Uint8Array(groupBytes)).set(taken, filled);
    this.filled = filled + taken.length;
    return this.filled === groupBytes ? this.flush() : "";
  }

  private flush(): string {
    const text = encodeBase64(this.group!.subarray(0, this.filled));
    this.filled = 0;
    return text;
  }
}

export function isBytes(value: unknown): value is Bytes {
  return value instanceof Uint8Array || value instanceof ArrayBuffer;
}

/** Whether a value is a generator or another iterator, which stands for one long string. */
export function isStream(value: unknown): value is IterableIterator<string | Bytes> {
  return typeof (value as Iterator<unknown> | undefined)?.next === "function";
}
