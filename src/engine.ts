// The engine primitives, for XS. A bundle for Node puts host-sim/node/engine.ts in this module's place.
import TextDecoder from "text/decoder";

export { randomBytes } from "mcp-xs/native";

// Looking up a global walks the list of them all.
const { fromArrayBuffer } = String;

/** Text from UTF-8, less a leading byte order mark. Throws on bytes that are not UTF-8. */
export function decodeText(buffer: ArrayBuffer, start: number, end: number): string {
  // Each decoder misses malformed UTF-8 that the other finds, and that would hide a quote from JSON.parse.
  const text = fromArrayBuffer(buffer, start, end - start);
  return text.length === end - start ? text : decodeStrictly(new Uint8Array(buffer, start, end - start));
}

/** As a tail call it frees the first text before it makes the second. */
function decodeStrictly(bytes: Uint8Array): string {
  return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
}

/** The bytes as text, if they are all ASCII. */
export function decodeAscii(buffer: ArrayBuffer, start: number, end: number): string | undefined {
  const text = decodeLoosely(buffer, start, end);
  return text?.length === end - start ? text : undefined;
}

/** For comparing with ASCII text, which it equals only if the bytes are that text. */
export function decodeLoosely(buffer: ArrayBuffer, start: number, end: number): string | undefined {
  try {
    return fromArrayBuffer(buffer, start, end - start);
  } catch {
    return undefined;
  }
}

/**
 * Where an ASCII character next occurs between `from` and `end`, or -1. Searching a typed array costs XS 500
 * instructions a byte, and decoding and searching text 30, so it is done on text, in ever larger windows.
 */
export function indexOfByte(buffer: ArrayBuffer, character: string, from: number, end: number): number {
  for (let size = 64; from < end; size = Math.min(size * 4, 512)) {
    let to = from + size < end ? from + size : end;
    let text = decodeLoosely(buffer, from, to);
    // A window may end within a character.
    for (let tries = 3; text === undefined && tries > 0 && to - 1 > from; tries--)
      text = decodeLoosely(buffer, from, --to);
    const index = text === undefined ? -1 : text.indexOf(character);
    if (text?.length === to - from) {
      if (index >= 0) return from + index;
    } else if (text === undefined || encodeText(text).byteLength !== to - from) {
      // Not UTF-8, or with a zero byte.
      const found = new Uint8Array(buffer, from, to - from).indexOf(character.charCodeAt(0));
      if (found >= 0) return from + found;
    } else if (index >= 0) return from + encodeText(text.slice(0, index)).byteLength;
    from = to;
  }
  return -1;
}

/** The UTF-8 of a text. */
export function encodeText(text: string): ArrayBuffer {
  return ArrayBuffer.fromString(text);
}

/** The UTF-8 of a text that is about to be written. Another engine may give a view of a buffer that it shares. */
export const encodeOutput: (text: string) => ArrayBuffer | Uint8Array = encodeText;

/** The bytes of both, as the whole of a new buffer. Some versions of XS run a typed array's `set` a byte at a time. */
export function joinBytes(first: Uint8Array, second: Uint8Array): Uint8Array {
  return new Uint8Array((bufferOf(first) as Joinable).concat(bufferOf(second)));
}

type Joinable = ArrayBuffer & { concat(more: ArrayBufferLike): ArrayBuffer };

function bufferOf({ buffer, byteOffset, length }: Uint8Array): ArrayBufferLike {
  return length === buffer.byteLength ? buffer : (buffer as ArrayBuffer).slice(byteOffset, byteOffset + length);
}

/**
 * Parses JSON without making a property of any name outside `names`, because XS keeps every property name for good.
 * Another engine may keep the other names, so callers read only those that they list.
 */
export const parseNames = JSON.parse as unknown as (text: string, names: readonly string[]) => unknown;

/** The number of Unicode code points in a text. */
export function countCodePoints(text: string): number {
  return text.length;
}

/** The bytes of base64, or undefined if the text is none. */
export function decodeBase64(text: string): Uint8Array | undefined {
  try {
    return Uint8Array.fromBase64(text);
  } catch {
    return undefined;
  }
}

/** Bytes as base64, padded. */
export function encodeBase64(bytes: Uint8Array): string {
  return bytes.toBase64();
}
