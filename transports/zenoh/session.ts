// A Zenoh client's session on a stream of bytes. It has no socket, no clock and nothing of an engine.
import { Fragments } from "./fragments";
import { notZenoh, Reader } from "./reader";
import {
  CLOSE,
  DROP_FRAGMENTS,
  EXTENDED,
  FIRST_FRAGMENT,
  FLAG_5,
  FLAG_6,
  FRAGMENT,
  FRAME,
  ID_BITS,
  INIT,
  INTEREST,
  KEEP_ALIVE,
  MOST_BATCH_BYTES,
  OPEN,
  PATCH,
  VERSION,
} from "./wire";
import { withNumber } from "./writer";

export interface SessionOwner {
  /** Takes a batch. */
  write(bytes: Uint8Array, size: number): void;
  /** The handshake is over, so declarations may be sent. */
  onOpen(): void;
  /** Whether a fragmented message may grow to this size, and take this much more memory. */
  admits(size: number, moreBytes: number): boolean;
}

/** Zenoh asks for four keep-alives in a lease. */
export const BEATS_IN_LEASE = 4;

const CLIENT = 2;
/** Sequence numbers of one byte, and request ids of 32 bits. */
const RESOLUTIONS = 0x08;
const SEQUENCE_BITS = 0x7f;
const RELIABLE = FLAG_5;
export const RELIABLE_FRAME = FRAME | RELIABLE;
const MORE = FLAG_6;
/** A batch's length, a frame's header and its sequence number. */
export const FRAME_BYTES = 4;
const LEAST_BATCH_BYTES = 64;

const CLOSE_REASONS: readonly string[] = Object.freeze([
  "no reason",
  "unsupported",
  "invalid",
  "too many sessions",
  "too many links",
  "expired",
  "unresponsive",
]);

export class Session {
  /** How long the router may be silent. It is set when the session opens. */
  declare routerLeaseMs: number | undefined;
  /** The most bytes in a batch, with its length. Both sides keep to the smaller of what they offered. */
  declare batchBytes: number;
  declare private readonly owner: SessionOwner;
  declare private readonly leaseMs: number;
  declare private sent: number;
  /** The bytes in hand, and how far they have been used. */
  declare private input: Uint8Array | undefined;
  declare private at: number;
  /** The batch in hand, and whether its next message is within a frame. */
  declare private batch: Reader | undefined;
  declare private framed: boolean;
  /** A batch that has come in part, with its length, and how much of it. */
  declare private partial: Uint8Array | undefined;
  declare private filled: number;
  declare private fragments: Fragments | undefined;
  declare private nextFragment: number;

  constructor(owner: SessionOwner, batchBytes: number, leaseMs: number) {
    this.batch = this.input = this.partial = this.fragments = undefined;
    this.owner = owner;
    this.batchBytes = Math.min(batchBytes, MOST_BATCH_BYTES);
    this.leaseMs = leaseMs;
    this.sent = 0;
  }

  /** What it holds of messages that have yet to be whole or read. */
  get heldBytes(): number {
    return (
      (this.partial?.length ?? 0) + (this.fragments?.heldBytes ?? 0) + ((this.input ?? this.batch?.bytes)?.length ?? 0)
    );
  }

  /** Begins the handshake. `id` is 16 random bytes. */
  greet(id: Uint8Array): void {
    const { batchBytes } = this;
    // An id is a number, and its last byte must not be a leading zero.
    id[15] |= 1;
    const sizes = [RESOLUTIONS, batchBytes & 0xff, batchBytes >> 8];
    this.sendBatch([INIT | FLAG_6 | EXTENDED, VERSION, 0xf0 | CLIENT, ...id, ...sizes, PATCH, 1]);
  }

  keepAlive(): void {
    this.sendBatch([KEEP_ALIVE]);
  }

  close(): void {
    this.sendBatch([CLOSE | FLAG_5, 0]);
  }

  /** Call it only when `next` has run out. */
  take(bytes: Uint8Array): void {
    this.input = bytes;
    this.at = 0;
  }

  /** The next network message, good until the next call, or undefined if bytes are needed. Throws at the end. */
  next(): Reader | undefined {
    for (let batch; (batch = this.batch ??= this.nextBatch());) {
      const header = batch.bytes[batch.at];
      let message: Reader | undefined;
      if (this.framed && (header & ID_BITS) >= INTEREST) (message = batch).message();
      else message = this.transportMessage(batch, header);
      if (!(batch.at <= batch.end)) throw notZenoh();
      if (batch.at === batch.end) this.batch = undefined;
      if (message !== undefined) return message;
    }
  }

  /** Sends a network message of a head and pieces, which it takes, in fragments if it is larger than a batch. */
  send(head: number[], pieces: Uint8Array[] = [], size = 0): void {
    pieces.unshift(new Uint8Array(head));
    let left = head.length + size;
    const isWhole = FRAME_BYTES + left <= this.batchBytes;
    for (let first = !isWhole; left > 0; first = false) {
      let at = first ? FRAME_BYTES + 1 : FRAME_BYTES;
      const bytes = new Uint8Array(Math.min(at + left, this.batchBytes));
      left -= bytes.length - at;
      if (first) bytes[FRAME_BYTES] = FIRST_FRAGMENT;
      while (at < bytes.length) {
        const piece = pieces[0].subarray(0, bytes.length - at);
        bytes.set(piece, at);
        at += piece.length;
        if (piece.length < pieces[0].length) pieces[0] = pieces[0].subarray(piece.length);
        else pieces.shift();
      }
      this.sendFrame(bytes, at, isWhole ? FRAME : FRAGMENT | (left > 0 ? MORE : 0) | (first ? EXTENDED : 0));
    }
  }

  /** Sends bytes that begin with room for FRAME_BYTES. */
  sendFrame(bytes: Uint8Array, size: number, header: number): void {
    bytes[0] = size - 2;
    bytes[1] = (size - 2) >> 8;
    bytes[2] = header | RELIABLE;
    bytes[3] = this.sent;
    this.sent = (this.sent + 1) & SEQUENCE_BITS;
    return this.owner.write(bytes, size);
  }

  private sendBatch(head: number[], rest: ArrayLike<number> = []): void {
    const length = head.length + rest.length;
    const bytes = new Uint8Array(2 + length);
    bytes.set([length & 0xff, length >> 8].concat(head));
    bytes.set(rest, 2 + head.length);
    this.owner.write(bytes, 2 + length);
  }

  private nextBatch(): Reader | undefined {
    const input = this.input;
    if (input === undefined) return undefined;
    const at = this.at;
    const length = input.length;
    const end = at + 2 + (input[at] | (input[at + 1] << 8));
    this.framed = false;
    if (this.partial !== undefined || end > length || end === at + 2) return this.gather(input, at, length);
    if (end === length) this.input = undefined;
    else this.at = end;
    return new Reader(input, at + 2, end);
  }

  /** For a batch that does not lie whole in the input. */
  private gather(input: Uint8Array, at: number, length: number): Reader | undefined {
    let whole: Uint8Array | undefined;
    while (at < length && whole === undefined) {
      if (this.partial === undefined) [this.partial, this.filled] = [new Uint8Array(2), 0];
      const { partial, filled } = this;
      const piece = input.subarray(at, (at += Math.min(partial.length - filled, length - at)));
      partial.set(piece, filled);
      if ((this.filled += piece.length) < partial.length) break;
      const size = 2 + (partial[0] | (partial[1] << 8));
      // Some count the length's own two bytes, and some do not.
      if (size > this.batchBytes + 2) throw notZenoh();
      this.partial = size > partial.length ? new Uint8Array(size) : undefined;
      if (this.partial) this.partial.set(partial);
      else if (size > 2) whole = partial;
    }
    if ((this.at = at) === length) this.input = undefined;
    return whole && new Reader(whole, 2, whole.length);
  }

  private transportMessage(batch: Reader, header: number): Reader | undefined {
    const kind = header & ID_BITS;
    batch.at++;
    this.framed = kind === FRAME;
    if (kind === CLOSE) throw new Error(`it closed the session (${CLOSE_REASONS[batch.bytes[batch.at]] ?? "unknown"})`);
    if (this.routerLeaseMs === undefined) return void this.handshake(batch, header);
    if (kind !== FRAME && kind !== FRAGMENT && kind !== KEEP_ALIVE) throw notZenoh();
    const sequence = kind === KEEP_ALIVE ? 0 : batch.number();
    // Nothing comes between the fragments of a message, unless the router has given it up.
    if (kind === FRAME && header & RELIABLE) this.fragments = undefined;
    if (kind === FRAME && header < EXTENDED) return undefined;
    this.extensions(batch, header);
    if (kind !== FRAGMENT) return undefined;
    const piece = batch.bytes.subarray(batch.at, (batch.at = Math.max(batch.at, batch.end)));
    // Queries and replies never travel at best effort.
    return header & RELIABLE ? this.fragment(piece, sequence, batch.marks, (header & MORE) !== 0) : undefined;
  }

  private extensions(batch: Reader, header: number): void {
    batch.marks = 0;
    batch.unknown = false;
    batch.extensions(header, 0);
    if (batch.unknown) throw new Error("it needs an extension of Zenoh that is not known here");
  }

  private fragment(piece: Uint8Array, sequence: number, marks: number, more: boolean): Reader | undefined {
    // A router that gives a message up says so, or if it is an older one leaves a gap.
    if (marks & (1 << FIRST_FRAGMENT) || sequence !== this.nextFragment) this.fragments = undefined;
    this.nextFragment = (sequence + 1) & SEQUENCE_BITS;
    if (marks & (1 << DROP_FRAGMENTS)) return (this.fragments = undefined);
    const fragments = (this.fragments ??= new Fragments());
    fragments.add(piece, (size, moreBytes) => this.owner.admits(size, moreBytes));
    if (more) return undefined;
    this.fragments = undefined;
    return fragments.finish();
  }

  private handshake(batch: Reader, header: number): void {
    const kind = header & ID_BITS;
    const { bytes } = batch;
    if ((kind !== INIT && kind !== OPEN) || !(header & FLAG_5)) throw notZenoh();
    if (kind === OPEN) {
      const leaseMs = batch.number() * (header & FLAG_6 ? 1000 : 1);
      batch.number();
      this.extensions(batch, header);
      if (!(batch.at <= batch.end && leaseMs > 0)) throw notZenoh();
      this.routerLeaseMs = leaseMs;
      return this.owner.onOpen();
    }
    if (bytes[batch.at] !== VERSION) throw new Error("it speaks another version of Zenoh than 1.x");
    batch.at += 3 + (bytes[batch.at + 1] >> 4);
    if (header & FLAG_6) {
      this.batchBytes = Math.min(this.batchBytes, bytes[batch.at + 1] | (bytes[batch.at + 2] << 8));
      if ((bytes[batch.at] & 3) !== 0 || this.batchBytes < LEAST_BATCH_BYTES) throw notZenoh();
      batch.at += 3;
    }
    const cookie = bytes.subarray(...batch.range());
    this.extensions(batch, header);
    if (!(batch.at <= batch.end)) throw notZenoh();
    const head = withNumber(withNumber(withNumber([OPEN], this.leaseMs), this.sent), cookie.length);
    this.sendBatch(head, cookie);
  }
}
