import { encodeText } from "../../src/engine";
import type { Connection } from "./connection";
import { publishPacket } from "./encode";

/** The first byte of each packet of a message that takes several. */
const MORE = 0x2b;
const LAST = 0x3d;

/** A message that is being written. A packet starts with its length, so the pieces are gathered up to a limit. */
export class Draft {
  /** Set once a part of it has been published. */
  declare split: boolean;
  declare size: number;
  declare readonly pieces: Uint8Array[];
  declare private readonly connection: Connection;
  declare private readonly topic: Uint8Array;
  declare private readonly properties: Uint8Array | null | undefined;

  constructor(connection: Connection, topic: Uint8Array, properties: Uint8Array | null) {
    this.connection = connection;
    this.topic = topic;
    this.properties = connection.v5 ? properties : undefined;
    this.pieces = [];
    this.size = 0;
    this.split = false;
  }

  add(text: string): void {
    const piece = new Uint8Array(encodeText(text));
    this.pieces.push(piece);
    this.size += piece.length;
  }

  /** Publishes what has been gathered as the whole message. Returns whether the socket has taken it. */
  publishWhole(): boolean {
    let taken = this.connection.transmit(publishPacket(this.topic, this.properties, this.size, 0));
    for (let piece; (piece = this.pieces.shift());) taken = this.connection.transmit(piece);
    return taken;
  }

  /** Publishes what has been gathered as parts of at most `most` bytes, each whole characters. */
  publishParts(most: number, last: boolean): boolean {
    let taken = true;
    this.split = true;
    this.size = 0;
    for (let piece; (piece = this.pieces.shift());) {
      let count = Math.min(piece.length, most - 1);
      while ((piece[count] & 0xc0) === 0x80) count--;
      if (count < piece.length) this.pieces.unshift(piece.subarray(count));
      const bytes = publishPacket(this.topic, this.properties, count + 1, count + 1);
      bytes[bytes.length - count - 1] = last && this.pieces.length === 0 ? LAST : MORE;
      bytes.set(piece.subarray(0, count), bytes.length - count);
      taken = this.connection.transmit(bytes);
    }
    return taken;
  }
}
