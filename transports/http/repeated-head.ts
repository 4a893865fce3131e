import { decodeAscii } from "../../src/engine";
import type { Head } from "./head";

/**
 * Recognises a head that differs from the last one on its connection only in Content-Length, which is how clients
 * behave. Decoding and comparing it takes a tenth of the time of parsing it.
 */
export class RepeatedHead {
  /** In bytes. */
  declare readonly length: number;
  /** The memory that remembering it takes. */
  declare readonly weight: number;
  declare private readonly before: string;
  declare private readonly after: string;
  declare private readonly digitsStart: number;
  declare private readonly digitsEnd: number;

  constructor(text: string, { lengthLine, contentLength }: Head, weight: number) {
    const start = text.indexOf(`\n${lengthLine}`) + 1 + lengthLine!.indexOf(contentLength!);
    const end = start + contentLength!.length;
    // XS looks for a property in the order in which they were set, so those of every request come first.
    this.length = text.length;
    this.before = text.slice(0, start);
    this.after = text.slice(end);
    this.digitsStart = start;
    this.digitsEnd = end;
    this.weight = weight;
  }

  /** The Content-Length if the head at `start` is a repeat, or else -1. */
  match(buffer: ArrayBuffer, start: number): number {
    // Usually the rest of the buffer is the body, which saves reading the digits.
    const end = start + this.length;
    const rest = buffer.byteLength - end;
    if (rest < 0) return -1;
    const text = decodeAscii(buffer, start, end);
    if (text === this.before + rest + this.after) return rest;
    if (text === undefined) return -1;
    const stated = +text.slice(this.digitsStart, this.digitsEnd) >>> 0;
    return text === this.before + stated + this.after ? stated : -1;
  }
}
