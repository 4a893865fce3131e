// Reads Zenoh's messages. It has no I/O and nothing of an engine, so the gateway uses it too.
import {
  BYTES,
  CARGO,
  DECLARE,
  DELETE,
  ERROR,
  EXTENDED,
  FLAG_5,
  FLAG_6,
  FRAME_QOS,
  ID_BITS,
  INTEREST,
  KEY,
  MANDATORY,
  NETWORK_OAM,
  NO_MORE_DECLARATIONS,
  NODE,
  NUMBER,
  PUSH,
  PUT,
  QUERY,
  REPLY,
  REQUEST,
  RESPONSE,
  RESPONSE_FINAL,
  TARGET,
  TIMEOUT,
  TOKEN,
  UNDECLARED_KEY,
} from "./wire";

export function notZenoh(): Error {
  return new Error("it sent something that is not Zenoh");
}

/** Past any message. XS would make a property name, for good, of an index over 32 bits. */
const MOST_LENGTH = 1 << 30;

/** Where some bytes lie in the reader's. */
export type Range = readonly [start: number, end: number];

/**
 * A place in a batch. Its other fields describe the network message that was read last. Past the end it reads nothing
 * useful, but does not stop: `at` then shows how long the message would have been.
 */
export class Reader {
  declare at: number;
  declare readonly bytes: Uint8Array;
  declare readonly end: number;
  declare kind: number;
  /** Of its request or its declaration. */
  declare id: number;
  /** The kind of its body or its declaration. */
  declare body: number;
  /** The declared key that its own begins with, or 0. It is negative for one that the sender declared. */
  declare scope: number;
  declare suffix: Range | undefined;
  declare payloadStart: number;
  declare payloadEnd: number;
  declare parameters: Range | undefined;
  declare attachment: Range | undefined;
  /** Of a query: its first byte, where its key starts, and where the size of its payload does. */
  declare header: number;
  declare keyAt: number;
  declare cargoAt: number;
  declare consolidation: number;
  declare timeoutMs: number | undefined;
  /** Set if it has a mandatory extension that is not known here, and so must not be acted on. */
  declare unknown: boolean;
  /** The ids of the unit extensions that were read last, as bits. */
  declare marks: number;
  /** Set if the middle of the message was too long to keep. These are its last bytes. */
  declare tail: Uint8Array | undefined;

  constructor(bytes: Uint8Array, at: number, end: number) {
    this.at = at;
    this.bytes = bytes;
    this.end = end;
  }

  /** Seven bits a byte, the lowest first. The ninth byte is the last, and has eight. */
  number(): number {
    const bytes = this.bytes;
    let byte = bytes[this.at++];
    if (byte < 0x80) return byte;
    let value = byte & 0x7f;
    for (let scale = 0x80, count = 2; ; scale *= 0x80, count++) {
      byte = bytes[this.at++];
      if (!(byte >= 0x80) || count === 9) return value + (byte ?? 0) * scale;
      value += (byte & 0x7f) * scale;
    }
  }

  /** Bytes that follow their count. */
  range(): Range {
    const length = Math.min(this.number(), MOST_LENGTH);
    return [this.at, (this.at += length)];
  }

  /** Reads the extensions that follow if `header` says so. `within` is the kind of message that they belong to. */
  extensions(header: number, within: number): void {
    while (header >= EXTENDED) {
      header = this.bytes[this.at++];
      const type = header & ~EXTENDED;
      if (type >= (BYTES | NUMBER)) throw notZenoh();
      if (type === CARGO) this.cargoAt = this.at;
      const value = type >= NUMBER ? this.number() : 0;
      if (type === TIMEOUT && within === REQUEST) this.timeoutMs = value;
      else if (type >= BYTES) {
        const end = this.at + Math.min(value, MOST_LENGTH);
        if (type === CARGO && within === QUERY) this.queryPayload(end);
        else if (type === CARGO && within === PUT) this.attachment = [this.at, end];
        else if (type === UNDECLARED_KEY && within === DECLARE) this.undeclaredKey(end);
        else if (type & MANDATORY) this.unknown = true;
        this.at = end;
      } else if (type < MANDATORY) this.marks |= 1 << type;
      else if (type & MANDATORY && type !== TARGET && type !== NODE && type !== FRAME_QOS) this.unknown = true;
    }
  }

  /** Reads a network message. Throws if it is of no known kind, since where the next would begin is then not known. */
  message(): void {
    const header = this.bytes[this.at++];
    const kind = (this.kind = header & ID_BITS);
    this.unknown = false;
    this.payloadStart = this.payloadEnd = 0;
    this.parameters = this.timeoutMs = undefined;
    if (kind === REQUEST) return this.request(header);
    this.attachment = this.suffix = undefined;
    if (kind === DECLARE) return this.declaration(header);
    if (kind === INTEREST || kind === NETWORK_OAM) return this.other(header);
    if (kind !== PUSH && kind !== RESPONSE && kind !== RESPONSE_FINAL) throw notZenoh();
    if (kind !== PUSH) this.id = this.number();
    if (kind !== RESPONSE_FINAL) this.key(header);
    this.extensions(header, kind);
    if (kind !== RESPONSE_FINAL) this.sample();
  }

  /** What lies past the end is no fault in itself, since only the start of a long message is kept. */
  private reject(): void {
    if (this.at <= this.end) throw notZenoh();
  }

  private key(flags: number): void {
    const scope = this.number();
    this.scope = flags & FLAG_6 ? -scope : scope;
    this.suffix = flags & FLAG_5 ? this.range() : undefined;
  }

  private request(header: number): void {
    this.header = header;
    this.id = this.number();
    this.keyAt = this.at;
    // The router has matched its key already.
    this.number();
    if (header & FLAG_5) this.range();
    this.extensions(header, REQUEST);
    const query = this.bytes[this.at++];
    if ((query & ID_BITS) !== QUERY) return this.reject();
    this.consolidation = query & FLAG_5 ? this.number() : 0;
    if (query & FLAG_6) this.parameters = this.range();
    return this.extensions(query, QUERY);
  }

  private queryPayload(end: number): void {
    this.encoding();
    if (this.at > end) return this.reject();
    this.payloadStart = this.at;
    this.payloadEnd = end;
  }

  private encoding(): void {
    if (this.number() & 1) this.range();
  }

  /** A put, a delete or an error, which in a response may be within a reply. */
  private sample(): void {
    let header = this.bytes[this.at++];
    if ((header & ID_BITS) === REPLY) {
      if (header & FLAG_5) this.number();
      this.extensions(header, REPLY);
      header = this.bytes[this.at++];
    }
    const body = (this.body = header & ID_BITS);
    if (body !== PUT && body !== DELETE && body !== ERROR) return this.reject();
    if (body !== ERROR && header & FLAG_5) {
      // A timestamp, and who made it.
      this.number();
      this.range();
    }
    if (body !== DELETE && header & FLAG_6) this.encoding();
    this.extensions(header, body);
    if (body !== DELETE) [this.payloadStart, this.payloadEnd] = this.range();
  }

  private declaration(outer: number): void {
    if (outer & FLAG_5) this.number();
    this.extensions(outer, 0);
    const header = this.bytes[this.at++];
    const body = (this.body = header & ID_BITS);
    if (body > TOKEN + 1 && body !== NO_MORE_DECLARATIONS) throw notZenoh();
    this.scope = 0;
    if (body !== NO_MORE_DECLARATIONS) this.id = this.number();
    if (body <= TOKEN && body % 2 === 0) this.key(body === KEY ? header | FLAG_6 : header);
    this.extensions(header, DECLARE);
  }

  /** Its suffix has no count, and takes the rest of the extension. */
  private undeclaredKey(end: number): void {
    const flags = this.bytes[this.at++];
    const scope = this.number();
    this.scope = flags & 2 ? -scope : scope;
    if (flags & 1) this.suffix = [this.at, end];
  }

  /** A client acts on neither an interest nor a message of management. */
  private other(header: number): void {
    this.number();
    const flags = header & (FLAG_5 | FLAG_6);
    if (this.kind === INTEREST && flags !== 0) {
      const options = this.bytes[this.at++];
      if (options & 0x10) this.key(options);
    }
    this.extensions(header, 0);
    if (this.kind === NETWORK_OAM && flags !== 0) void (flags === NUMBER ? this.number() : this.range());
  }
}
