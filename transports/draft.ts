import { encodeText } from "../src/engine";
import { LAST_PART, MORE_PARTS } from "./parts";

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

  /** Sends what has been gathered as the whole message. Returns whether the socket has taken it. */
  sendWhole(): boolean {
    return this.sendPacket(undefined, this.pieces, this.size);
  }

  /** Sends what has been gathered as parts of at most `most` bytes, each whole characters. */
  sendParts(most: number, last: boolean): boolean {
    let taken = true;
    this.split = true;
    this.size = 0;
    for (let piece; (piece = this.pieces.shift());) {
      let count = Math.min(piece.length, most - 1);
      while ((piece[count] & 0xc0) === 0x80) count--;
      if (count < piece.length) this.pieces.unshift(piece.subarray(count));
      const marker = last && this.pieces.length === 0 ? LAST_PART : MORE_PARTS;
      taken = this.sendPacket(marker, [piece.subarray(0, count)], count);
    }
    return taken;
  }
}
