// The engine primitives, for XS. A bundle for Node puts host-sim/node/engine.ts in this module's place.
import TextDecoder from "text/decoder";

export { randomBytes } from "mcp-xs/native";

/** Text from UTF-8, less a leading byte order mark. Throws on bytes that are not UTF-8. */
export function decodeText(buffer: ArrayBuffer, start: number, end: number): string {
  return decodeAscii(buffer, start, end) ?? decodeStrictly(new Uint8Array(buffer, start, end - start));
}

/** The bytes as text, if they are all ASCII. */
export function decodeAscii(buffer: ArrayBuffer, start: number, end: number): string | undefined {
  try {
    const text = String.fromArrayBuffer(buffer, start, end - start);
    return text.length === end - start ? text : undefined;
  } catch {
    return undefined;
  }
}

function decodeStrictly(bytes: Uint8Array): string {
  // TextDecoder lets an ASCII byte follow these two lead bytes, which would hide a quote from JSON.parse.
  for (let lead = 0xed; lead <= 0xf4; lead += 7) {
    for (let at = bytes.indexOf(lead); at >= 0; at = bytes.indexOf(lead, at + 1)) {
      if (bytes[at + 1] < 0x80) throw new TypeError("invalid UTF-8");
    }
  }
  return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
}

/** The UTF-8 of a text. */
export function encodeText(text: string): ArrayBuffer {
  return ArrayBuffer.fromString(text);
}

/**
 * Parses JSON without making a property of any name outside `names`, because XS keeps every property name for good.
 * Another engine may keep the other names, so callers read only those that they list.
 */
export function parseNames(text: string, names: readonly string[]): unknown {
  return JSON.parse(text, names as string[]);
}

/** The number of Unicode code points in a text. */
export function countCodePoints(text: string): number {
  return text.length;
}

/** Bytes as base64, padded. */
export function encodeBase64(bytes: Uint8Array): string {
  return bytes.toBase64();
}
