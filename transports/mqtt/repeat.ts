import { decodeAscii, decodeLoosely, encodeOutput } from "../../src/engine";
import type { JsonWriter } from "../../src/json/writer";
import { EVENT } from "../../src/transport";
import type { Connection } from "./connection";
import { CORRELATION_DATA } from "./decode";
import { publishPacket } from "./encode";
import { Exchange } from "./exchange";
import type { Peer } from "./peer";

/** The first byte, a length of two bytes, and the zero that begins a topic's length. */
const FIXED_BYTES = 4;
export const LEAST_SIZE = 0x80;
const MOST_SIZE = 0x3fff;

interface Head {
  readonly before: string;
  readonly zeroAt: number;
  readonly after: string;
}

/**
 * A client's requests at QoS 0 repeat their topic and properties, but for the Correlation Data. So while it sends one
 * at a time, they are compared and not parsed, one exchange serves them all, and the reply's head is ready.
 */
export class Repeat extends Exchange {
  declare properties: Uint8Array | null;
  /** Where the payload starts. */
  declare readonly start: number;
  /** The longest packet, in either direction. */
  declare readonly mostBytes: number;
  declare private readonly connection: Connection;
  /** Text ends at a zero byte on XS, so the head is kept as what is before one, and what is after it. */
  declare private readonly before: string;
  declare private readonly zeroAt: number;
  declare private readonly after: string;
  declare private readonly textEnd: number;
  declare private readonly replyHead: Uint8Array;
  /** It leaves room for that head in the encoded reply, which then needs no copy. */
  declare private readonly padding: string;

  /** For a packet's topic and properties, if they are text but for one more zero byte and a last `correlation`. */
  static of(connection: Connection, peer: Peer, head: Uint8Array, correlation: Uint8Array | null): Repeat | undefined {
    const end = head.length - (correlation?.length ?? 0);
    if (head[0] !== 0 || correlation?.some((byte, at) => byte !== head[end + at])) return undefined;
    const { buffer } = head.slice() as Uint8Array<ArrayBuffer>;
    const zero = head.lastIndexOf(0, end - 1);
    const before = zero > 0 ? decodeAscii(buffer, 1, zero) : "";
    const after = decodeAscii(buffer, zero + 1, end);
    if (before === undefined || after === undefined) return undefined;
    return new Repeat(connection, peer, correlation, { before, zeroAt: zero + FIXED_BYTES - 1, after });
  }

  private constructor(
    connection: Connection,
    peer: Peer,
    correlation: Uint8Array | null,
    { before, zeroAt, after }: Head,
  ) {
    super(peer, correlation);
    this.open = false;
    peer.open--;
    this.connection = connection;
    this.before = before;
    this.zeroAt = zeroAt;
    this.after = after;
    this.textEnd = zeroAt + 1 + after.length;
    this.start = this.textEnd + (correlation?.length ?? 0);
    const { readBytes, maxBodyBytes } = peer.server.limits;
    this.mostBytes = Math.min(readBytes, maxBodyBytes, peer.transport.wholeBytes, connection.maxPacketBytes, MOST_SIZE);
    this.replyHead = publishPacket(peer.field, connection.v5 ? correlation : undefined, LEAST_SIZE, 0);
    this.padding = " ".repeat(this.replyHead.length);
  }

  /** If the bytes are one such packet and the last has been answered, it begins their exchange. */
  takes(buffer: ArrayBuffer, count: number): boolean {
    const peer = this.carrier;
    const start = this.start;
    const size = count - 3;
    if (size < LEAST_SIZE || count < start || peer.open !== 0) return false;
    const view = new DataView(buffer);
    const { zeroAt, textEnd } = this;
    if (view.getInt32(0) !== (0x30800000 | ((size & 0x7f) << 16) | ((size >> 7) << 8))) return false;
    if (view.getUint8(zeroAt) !== 0 || decodeLoosely(buffer, zeroAt + 1, textEnd) !== this.after) return false;
    if (zeroAt >= FIXED_BYTES && decodeLoosely(buffer, FIXED_BYTES, zeroAt) !== this.before) return false;
    if (textEnd !== start) {
      if (view.getUint8(textEnd) !== CORRELATION_DATA || view.getUint16(textEnd + 1) !== start - textEnd - 3)
        return false;
      this.properties = new Uint8Array(buffer.slice(textEnd, start));
    }
    this.open = true;
    peer.open = 1;
    this.caller = undefined;
    return true;
  }

  override post(text: string, status: number, rest?: JsonWriter, topic?: unknown): void {
    const connection = this.connection;
    const peer = this.carrier;
    const plain = rest === undefined && status !== EVENT && this.session === undefined && !peer.listed && !peer.blocked;
    if (plain && connection.repeat === this) {
      const bytes = new Uint8Array(encodeOutput(this.padding + text));
      const length = bytes.length;
      const size = length - 3;
      if (size >= LEAST_SIZE && length <= this.mostBytes && length <= connection.writable && text !== "") {
        const { replyHead, properties } = this;
        bytes.set(replyHead);
        if (properties !== null) bytes.set(properties, replyHead.length - properties.length);
        bytes[1] = size | 0x80;
        bytes[2] = size >> 7;
        this.open = false;
        peer.open = 0;
        return connection.write(bytes, length);
      }
    }
    return super.post(text, status, rest, topic);
  }
}
