// The engine primitives of src/engine.ts, for Node.
import { Buffer, isAscii } from "node:buffer";
import { TextDecoder } from "node:util";

export { randomBytes } from "mcp-xs/native";

const strictDecoder = new TextDecoder("utf-8", { fatal: true });

/** Text from UTF-8, less a leading byte order mark. Throws on bytes that are not UTF-8. */
export function decodeText(buffer: ArrayBuffer, start: number, end: number): string {
  return decodeAscii(buffer, start, end) ?? strictDecoder.decode(new Uint8Array(buffer, start, end - start));
}

/** The bytes as text, if they are all ASCII. As on XS, a zero byte does not count as ASCII. */
export function decodeAscii(buffer: ArrayBuffer, start: number, end: number): string | undefined {
  const bytes = Buffer.from(buffer, start, end - start);
  if (!isAscii(bytes)) return undefined;
  const text = bytes.toString("latin1");
  return text.includes("\0") ? undefined : text;
}

/** For comparing with ASCII text, which it equals only if the bytes are that text. */
export function decodeLoosely(buffer: ArrayBuffer, start: number, end: number): string | undefined {
  return Buffer.from(buffer, start, end - start).toString("latin1");
}

/** Where an ASCII character next occurs between `from` and `end`, or -1. */
export function indexOfByte(buffer: ArrayBuffer, character: string, from: number, end: number): number {
  return Buffer.from(buffer, 0, end).indexOf(character.charCodeAt(0), from);
}

/** The UTF-8 of a text. */
export function encodeText(text: string): ArrayBuffer {
  const bytes = Buffer.allocUnsafeSlow(Buffer.byteLength(text));
  bytes.write(text);
  return bytes.buffer as ArrayBuffer;
}

/** The UTF-8 of a text that is about to be written, from Node's pool. */
export function encodeOutput(text: string): ArrayBuffer | Uint8Array {
  return Buffer.from(text);
}

/** The bytes of both, as the whole of a new buffer. */
export function joinBytes(first: Uint8Array, second: Uint8Array): Uint8Array {
  return new Uint8Array(Buffer.concat([first, second]));
}

/** Parses JSON. Node collects property names, so it needs no list of them. */
export const parseNames: (text: string, names: readonly string[]) => unknown = (text) => JSON.parse(text);

/** The number of Unicode code points in a text. */
export function countCodePoints(text: string): number {
  let count = 0;
  for (let at = 0; at < text.length; at += text.codePointAt(at)! > 0xffff ? 2 : 1) count++;
  return count;
}

/** The bytes of base64, or undefined if the text is none. */
export function decodeBase64(text: string): Uint8Array | undefined {
  const bytes = Buffer.from(text, "base64");
  return bytes.toString("base64") === text ? bytes : undefined;
}

/** Bytes as base64, padded. */
export function encodeBase64(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64");
}
