import { notZenoh, Reader } from "./reader";

/** What a query or a reply has besides its payload: its key, parameters and extensions. */
export const ENVELOPE_BYTES = 640;
/** What is kept of a message that is too long: enough for its head, and for a JSON-RPC id at either end. */
const HEAD_BYTES = 640;
const TAIL_BYTES = 96;
/** What a piece takes beyond its bytes. */
const PIECE_BYTES = 112;

/** Gathers the fragments of one network message. Of one that outgrows its room, it keeps the start and the end. */
export class Fragments {
  declare heldBytes: number;
  declare private pieces: Uint8Array[];
  declare private size: number;
  declare private tail: Uint8Array | undefined;

  constructor() {
    this.pieces = [];
    this.size = this.heldBytes = 0;
  }

  /** `admits` says whether a message may grow to this size, and take this much more memory. */
  add(piece: Uint8Array, admits: (size: number, moreBytes: number) => boolean): void {
    const size = this.size + piece.length;
    if (this.tail === undefined && admits(size, piece.length + PIECE_BYTES)) {
      this.pieces.push(piece.slice());
      this.size = size;
      this.heldBytes += piece.length + PIECE_BYTES;
      return;
    }
    const last = this.tail ?? this.pieces[this.pieces.length - 1] ?? piece.subarray(0, 0);
    this.tail = join([last.subarray(-TAIL_BYTES), piece.subarray(-TAIL_BYTES)], Infinity).slice(-TAIL_BYTES);
    if (this.size !== HEAD_BYTES) this.pieces = [join([...this.pieces, piece], HEAD_BYTES)];
    this.size = this.pieces[0].length;
    this.heldBytes = HEAD_BYTES + TAIL_BYTES + PIECE_BYTES * 2;
  }

  /** The message, read. */
  finish(): Reader {
    const bytes = join(this.pieces.splice(0), Infinity);
    const reader = new Reader(bytes, 0, bytes.length);
    reader.tail = this.tail;
    reader.message();
    if (reader.tail === undefined && reader.at !== bytes.length) throw notZenoh();
    return reader;
  }
}

function join(pieces: Uint8Array[], most: number): Uint8Array {
  const bytes = new Uint8Array(
    Math.min(
      most,
      pieces.reduce((size, { length }) => size + length, 0),
    ),
  );
  for (let at = 0, index = 0; at < bytes.length; at += pieces[index++].length) {
    bytes.set(pieces[index].subarray(0, bytes.length - at), at);
  }
  return bytes;
}
