import { decodeLoosely, encodeText } from "../src/engine";
import { INTERNAL_ERROR } from "../src/errors";
import { LAST_PART, MORE_PARTS } from "./parts";

const REPLY_START = '{"jsonrpc":"2.0",';
/** Enough for the longest id, and the name after it. */
const START_CHARS = 300;

/** A message that is being written. A packet starts with its length, so the pieces are gathered up to a limit. */
export abstract class Draft {
  /** Set once a part of it has been sent. */
  declare split: boolean;
  declare size: number;
  declare readonly pieces: Uint8Array[];

  constructor() {
    this.pieces = [];
    this.size = 0;
    this.split = false;
  }

  /** Sends one packet of these pieces, which it may take, after a `marker` if there is one. Returns as `sendWhole`. */
  protected abstract sendPacket(marker: number | undefined, pieces: Uint8Array[], size: number): boolean;

  add(text: string): void {
    const piece = new Uint8Array(encodeText(text));
    this.pieces.push(piece);
    this.size += piece.length;
  }

  /**
   * The error to send in its place, or undefined if it is no reply. It is text, since a refusal that went through the
   * channel from within `send` would overflow the stack.
   */
  refusal(reason: string): string | undefined {
    let start = "";
    for (let at = 0; at < this.pieces.length && start.length < START_CHARS; at++) {
      const piece = this.pieces[at];
      start += decodeLoosely(piece.buffer as ArrayBuffer, 0, piece.length)!.slice(0, START_CHARS);
    }
    // Within an id its quotes would be escaped. A batch has no id.
    const end = start[0] === "[" ? 0 : start.replace(',"error":', ',"result":').indexOf(',"result":') + 1;
    if (start[0] !== "[" && (end === 0 || start.slice(0, end).includes(',"method":'))) return undefined;
    return `${start.slice(0, end) || REPLY_START}"error":{"code":${INTERNAL_ERROR},"message":${JSON.stringify(reason)}}}`;
  }

  /** Sends what has been gathered as the whole message. Returns whether the socket has taken it. */
  sendWhole(): boolean {
    return this.sendPacket(undefined, this.pieces, this.size);
  }

  /**
   * Sends what has been gathered as parts of at most `most` bytes, each whole characters. It stops when the socket is
   * full, since many small packets that wait take far more than their text.
   */
  sendParts(most: number, last: boolean): boolean {
    let taken = true;
    this.split = true;
    this.size = 0;
    for (let piece; taken && (piece = this.pieces.shift());) {
      let count = Math.min(piece.length, most - 1);
      while ((piece[count] & 0xc0) === 0x80) count--;
      if (count < piece.length) this.pieces.unshift(piece.subarray(count));
      const marker = last && this.pieces.length === 0 ? LAST_PART : MORE_PARTS;
      taken = this.sendPacket(marker, [piece.subarray(0, count)], count);
    }
    return taken;
  }
}
