// The inside of a JSON string, a bounded piece at a time.
import { encodeBase64 } from "../engine";
import { freezeGenerators } from "../freeze";

/** Binary data. It is sent as base64. */
export type Bytes = ArrayBuffer | Uint8Array;

/** Cuts a text into pieces of at most about `size` characters. */
export function* slices(text: string, size: number): Generator<string> {
  for (let at = 0, length = text.length; at < length; ) {
    let piece = text.slice(at, at + size);
    // Where strings are UTF-16, a cut must not part a surrogate pair.
    if ((piece.charCodeAt(size - 1) & ~0x3ff) === 0xd800) piece = text.slice(at, at + size + 1);
    at += piece.length;
    yield piece;
  }
}

/** Escapes texts, and writes bytes as one run of base64 however they are cut. */
export function* stringPieces(source: Iterable<unknown>, size: number): Generator<string> {
  const groupBytes = (size >> 2) * 3;
  let group: Uint8Array | undefined;
  let filled = 0;
  for (const item of source) {
    if (typeof item === "string") {
      for (const piece of slices(item, size)) yield JSON.stringify(piece).slice(1, -1);
      continue;
    }
    if (!isBytes(item)) throw new TypeError("a stream can only yield strings or bytes");
    const bytes = item instanceof Uint8Array ? item : new Uint8Array(item);
    group ??= new Uint8Array(groupBytes);
    for (let at = 0; at < bytes.length; ) {
      const taken = bytes.subarray(at, at + groupBytes - filled);
      group.set(taken, filled);
      at += taken.length;
      filled = (filled + taken.length) % groupBytes;
      if (filled === 0) yield encodeBase64(group);
    }
  }
  if (filled) yield encodeBase64(group!.subarray(0, filled));
}

export function isBytes(value: unknown): value is Bytes {
  return value instanceof Uint8Array || value instanceof ArrayBuffer;
}

/** Whether a value is a generator or another iterator, which stands for one long string. */
export function isStream(value: unknown): value is IterableIterator<string | Bytes> {
  return typeof (value as Iterator<unknown> | undefined)?.next === "function";
}

freezeGenerators(slices, stringPieces);
