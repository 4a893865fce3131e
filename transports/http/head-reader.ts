import { decodeAscii } from "../../src/engine";
import { invalidRequest } from "../../src/errors";
import { badRequest } from "./refusal";

const DEL = 0x7f;
const TLS_HANDSHAKE = "\x16";

/** How much is decoded at a time. Most heads fit, and little of a body that follows is looked at. */
const BLOCK_BYTES = 384;

/**
 * Gathers a request's line and headers as text, however they are split.
 * It searches text rather than bytes, because on XS a typed array's `indexOf` is over ten times as slow as a string's.
 */
export class HeadReader {
  /** ASCII, a character for each byte. */
  declare text: string;
  declare length: number;
  declare done: boolean;

  constructor() {
    this.text = "";
    this.length = 0;
    this.done = false;
  }

  /** Takes bytes up to the end of the head, and returns where it stopped. */
  read(buffer: ArrayBuffer, at: number, maxBytes: number): number {
    for (const size = buffer.byteLength; at < size && !this.done;) {
      const end = Math.min(at + BLOCK_BYTES, size);
      const block = decodeAscii(buffer, at, end) ?? decodeMasked(buffer.slice(at, end));
      const text = this.length === 0 ? withoutEmptyLines(block) : this.text + block;
      const length = endOfHead(text, this.length - 2);
      this.done = length > 0;
      this.length = length || text.length;
      if (this.length > maxBytes) throw invalidRequest(`the headers are over ${maxBytes} bytes (maxHeaderBytes)`, 431);
      this.text = length ? text.slice(0, length) : text;
      at = length ? end - (text.length - length) : end;
    }
    return at;
  }
}

/** The start of a request, less the empty lines that may stand before it. */
function withoutEmptyLines(block: string): string {
  if (block >= "!") return block;
  if (block[0] === TLS_HANDSHAKE) throw badRequest("this device speaks http://, not https://");
  return block.trimStart();
}

/** Where the first empty line ends, or 0 if there is none yet. */
function endOfHead(text: string, from: number): number {
  const usual = text.indexOf("\n\r\n", from);
  const bare = text.indexOf("\n\n", from);
  if (bare >= 0 && (usual < 0 || bare < usual)) return bare + 2;
  return usual < 0 ? 0 : usual + 3;
}

/** A header that is not used may hold any bytes. In one that is, DEL matches nothing. */
function decodeMasked(copy: ArrayBuffer): string {
  const bytes = new Uint8Array(copy);
  for (let at = bytes.length - 1; at >= 0; at--) if (bytes[at] === 0 || bytes[at] > DEL) bytes[at] = DEL;
  return decodeAscii(copy, 0, bytes.length)!;
}
