// Cuts a broker's bytes into packets.

/** What is kept from the start of a packet that is skipped: enough to tell where its refusal goes, and its id. */
export const HEAD_BYTES = 640;
const TAIL_BYTES = 96;

/** Decides whether a packet that comes in pieces is gathered or skipped. */
export interface Budget {
  admits(size: number): boolean;
}

/** Reads one packet at a time, however the bytes are split. Its fields describe the last packet that was whole. */
export class PacketReader {
  /** The packet's first byte, or -1 before it. */
  declare first: number;
  /** The body is in these bytes, from `start` to `end`. Undefined until the packet is whole. */
  declare bytes: Uint8Array | undefined;
  declare start: number;
  declare end: number;
  /** The length of the body as it was sent. */
  declare size: number;
  /** The last bytes of a packet that was skipped. */
  declare tail: Uint8Array | undefined;
  declare private shift: number;
  /** How much of the body has yet to come, or -1 while its length is being read. */
  declare private missing: number;
  declare private partial: Uint8Array | undefined;

  constructor() {
    this.bytes = this.partial = this.tail = undefined;
    this.first = this.missing = -1;
    this.size = this.shift = 0;
  }

  get heldBytes(): number {
    return this.partial?.length ?? 0;
  }

  /** Forgets the packet that was whole. */
  next(): void {
    this.bytes = this.tail = undefined;
    this.first = -1;
  }

  /** Takes bytes up to the end of a packet. Returns where it stopped, or -1 if they are not MQTT. */
  read(bytes: Uint8Array, at: number, end: number, budget: Budget): number {
    if (this.missing >= 0) return this.gather(bytes, at, end);
    let size = 0;
    let shift = 0;
    if (this.first < 0) this.first = bytes[at++];
    else ({ size, shift } = this);
    for (let byte = 0x80; byte > 0x7f; shift += 7) {
      if (shift > 21) return -1;
      if (at === end) {
        this.size = size;
        this.shift = shift;
        return end;
      }
      byte = bytes[at++];
      size |= (byte & 0x7f) << shift;
    }
    this.size = size;
    if (at + size <= end) {
      this.bytes = bytes;
      this.start = at;
      return (this.end = at + size);
    }
    const whole = size <= HEAD_BYTES || budget.admits(size);
    this.partial = new Uint8Array(whole ? size : HEAD_BYTES);
    if (!whole) this.tail = new Uint8Array(TAIL_BYTES);
    this.missing = size;
    return this.gather(bytes, at, end);
  }

  private gather(bytes: Uint8Array, at: number, end: number): number {
    const { size, missing, tail } = this;
    const partial = this.partial!;
    const piece = bytes.subarray(at, Math.min(end, at + missing));
    const had = size - missing;
    if (had < partial.length) partial.set(piece.subarray(0, partial.length - had), had);
    const left = (this.missing = missing - piece.length);
    if (tail !== undefined && left < TAIL_BYTES) {
      const last = piece.subarray(Math.max(0, piece.length + left - TAIL_BYTES));
      tail.set(last, TAIL_BYTES - left - last.length);
    }
    if (left === 0) {
      this.bytes = partial;
      this.start = 0;
      this.end = partial.length;
      this.partial = undefined;
      this.missing = -1;
    }
    return at + piece.length;
  }
}
