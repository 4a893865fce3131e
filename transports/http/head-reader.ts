import { decodeAscii } from "../../src/engine";
import { invalidRequest } from "../../src/errors";
import { badRequest } from "./refusal";

const CR = 0x0d;
const LF = 0x0a;
const DEL = 0x7f;
const TLS_HANDSHAKE = 0x16;

/** Gathers a request's line and headers as text, however they are split. */
export class HeadReader {
  declare text: string;
  declare length: number;
  declare done: boolean;
  /** The bytes so far of the line being read, not counting a lone CR. */
  declare private lineBytes: number;

  constructor() {
    this.text = "";
    this.length = this.lineBytes = 0;
    this.done = false;
  }

  /** Takes bytes up to the end of the head, and returns where it stopped. */
  read(buffer: ArrayBuffer, start: number, maxBytes: number): number {
    const bytes = new Uint8Array(buffer);
    const size = bytes.length;
    if (this.length === 0) {
      while (bytes[start] === CR || bytes[start] === LF) start++;
      if (bytes[start] === TLS_HANDSHAKE) throw badRequest("this device speaks http://, not https://");
    }
    let at = start;
    let lineBytes = this.lineBytes;
    while (at < size) {
      if (lineBytes === 0 && bytes[at] === CR) at++;
      const feed = bytes.indexOf(LF, at);
      if (feed < 0) {
        lineBytes += size - at;
        at = size;
      } else {
        const empty = lineBytes === 0 && feed === at;
        at = feed + 1;
        lineBytes = 0;
        if (!empty) continue;
        this.done = true;
      }
      break;
    }
    this.lineBytes = lineBytes;
    this.length += at - start;
    if (this.length > maxBytes) throw invalidRequest(`the headers are over ${maxBytes} bytes (maxHeaderBytes)`, 431);
    if (at > start) this.text += decodeAscii(buffer, start, at) ?? decodeMasked(bytes.slice(start, at));
    return at;
  }
}

/** A header that is not used may hold any bytes. In one that is, DEL matches nothing. */
function decodeMasked(bytes: Uint8Array): string {
  for (let at = bytes.length - 1; at >= 0; at--) if (bytes[at] === 0 || bytes[at] > DEL) bytes[at] = DEL;
  return decodeAscii(bytes.buffer as ArrayBuffer, 0, bytes.length)!;
}
