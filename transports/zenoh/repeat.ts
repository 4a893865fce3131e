import { encodeBase64 } from "../../src/engine";
import type { Connection } from "./connection";
import { Exchange } from "./exchange";
import type { Reader } from "./reader";
import { FRAME_BYTES, RELIABLE_FRAME } from "./session";

const MOST_MIDDLE_BYTES = 128;

/**
 * A client's queries differ only in their id and payload. So while they come one to a batch and are answered at once,
 * what lies between those two is compared and not parsed, and one exchange serves them all.
 */
export class Repeat extends Exchange {
  /** Where the payload starts. */
  declare start: number;
  declare readonly mostBytes: number;
  declare private readonly header: number;
  declare private readonly middle: string;
  declare private readonly middleBytes: number;

  /** For a query that `like` has served, if its payload is its last field. */
  static of(connection: Connection, like: Exchange, query: Reader): Repeat | undefined {
    const isUsual = query.payloadEnd === query.at && query.cargoAt - query.keyAt <= MOST_MIDDLE_BYTES;
    return isUsual && like.session === undefined ? new Repeat(connection, like, query) : undefined;
  }

  private constructor(connection: Connection, like: Exchange, query: Reader) {
    super(like.server, like.transport, connection, query);
    const { readBytes, maxBodyBytes } = like.server.limits;
    this.header = query.header;
    this.middleBytes = query.cargoAt - query.keyAt;
    this.middle = encodeBase64(query.bytes.subarray(query.keyAt, query.cargoAt));
    this.mostBytes = Math.min(readBytes, maxBodyBytes, 0x3fff);
    this.start = 0;
    this.client = like.client;
  }

  /** If the bytes are a batch of one such query, it begins their exchange. */
  takes(buffer: ArrayBuffer, count: number): boolean {
    const bytes = new Uint8Array(buffer);
    if ((bytes[0] | (bytes[1] << 8)) !== count - 2 || bytes[2] !== RELIABLE_FRAME) return false;
    if (bytes[FRAME_BYTES] !== this.header) return false;
    let at = FRAME_BYTES + 2;
    let byte = bytes[at - 1];
    let id = byte & 0x7f;
    for (let shift = 7; byte >= 0x80; shift += 7) {
      if (shift === 28) return false;
      id |= ((byte = bytes[at++]) & 0x7f) << shift;
    }
    const middleBytes = this.middleBytes;
    // The payload's size has one byte or two, and its encoding one.
    if (at + middleBytes + 3 >= count) return false;
    if (encodeBase64(new Uint8Array(buffer, at, middleBytes)) !== this.middle) return false;
    let size = bytes[(at += middleBytes)];
    if (size >= 0x80) size += (bytes[++at] - 1) << 7;
    if (++at + size !== count || (bytes[at] & 0x81) !== 0) return false;
    this.start = at + 1;
    this.id = id;
    this.open = true;
    this.caller = undefined;
    return true;
  }
}
