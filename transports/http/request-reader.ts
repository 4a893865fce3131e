import Time from "time";
import type { Limits } from "../../src/limits";
import { BodyReader } from "./body-reader";
import { bodyLength, parseHead, type Head } from "./head";
import { HeadReader } from "./head-reader";
import { RepeatedHead } from "./repeated-head";
import { Responder } from "./responder";
import type { Action } from "./routes";
import type { HttpTransport } from "./transport";

// What a reader and an Mcp-Param header take beyond their bytes.
const READER_BYTES = 320;
const PARAM_BYTES = 104;

/** Enough for the usual version, method and name. */
const UNCOUNTED_HEAD_BYTES = 64;

/** The reading half of a connection: it gathers heads and bodies, within the memory that all connections share. */
export abstract class RequestReader extends Responder {
  declare readonly transport: HttpTransport;
  declare repeated: RepeatedHead | undefined;
  declare heldBytes: number | undefined;
  /** Set while it cannot read on until memory comes free. */
  declare waiting: boolean | undefined;
  declare protected reader: HeadReader | BodyReader | undefined;
  /** What to do with the current head's body. It is `deliver` when unset. */
  declare protected action: Action | undefined;
  /** When the peer last did something. */
  declare protected since: number;
  /** When the request that is being read began, or the wait for memory ended. */
  declare began: number;
  /** What is kept of a head that is too large to go uncounted. */
  declare protected headBytes: number | undefined;

  /** Prepares to serve a head, or throws a refusal. */
  protected abstract admit(head: Head, length: number): void;

  /** Serves a request whose body has arrived. */
  protected abstract answer(buffer: ArrayBuffer, start: number, end: number): void;

  /** Refuses a request. With `last`, where the next one would start is not known, so there is none. */
  protected abstract turnAway(thrown: unknown, last: boolean, bodiless?: boolean): void;

  /** The next piece of input, unless it has to wait for memory. */
  protected readMore(): ArrayBuffer | undefined {
    const { reader } = this;
    if (this.server.heldBytes !== 0 || this.waiting) {
      if (!this.proceedIf(reader instanceof BodyReader || this.hasRoomForHead(reader))) return undefined;
    }
    if (reader !== undefined) this.since = Time.ticks;
    return this.fill();
  }

  /** Uses some of the input. If it has to wait for memory first, it sets `waiting`. */
  protected consume(input: ArrayBuffer): void {
    const reader = this.reader;
    if (reader instanceof BodyReader) return this.readBody(reader, input);
    let length = reader === undefined && this.repeated !== undefined ? this.repeated.match(input, this.at) : -1;
    let start = this.at;
    if (length >= 0 && length <= this.server.limits.maxBodyBytes) start += this.repeated!.length;
    else {
      const parsed = this.readHead(reader ?? new HeadReader(), input);
      if (parsed === undefined) return;
      length = parsed;
      start = this.at;
    }
    const end = start + length;
    if (length >= 0 && end <= input.byteLength) {
      this.useUpTo(end);
      return this.answer(input, start, end);
    }
    this.useUpTo(start);
    this.reader = new BodyReader(length, this.server.limits);
    this.began = this.since = Time.ticks;
  }

  protected forgetHead(): void {
    this.repeated = this.action = this.mirror = this.headers = this.headBytes = undefined;
    this.session = this.sentSession = this.replyOnly = undefined;
  }

  /** Tells the server how much is held now. */
  protected account(): void {
    const { reader } = this;
    const gathered = reader ? READER_BYTES + (reader instanceof BodyReader ? reader.bytes : reader).length : 0;
    const bytes = gathered + (this.input?.byteLength ?? 0) + (this.headBytes ?? 0);
    this.server.hold(bytes - (this.heldBytes ?? 0));
    this.heldBytes = bytes;
  }

  private useUpTo(end: number): void {
    if (end === this.input?.byteLength) this.input = undefined;
    else this.at = end;
  }

  /** Returns the length of the body once there is a head that is to be served. */
  private readHead(reader: HeadReader, input: ArrayBuffer): number | undefined {
    const { limits } = this.server;
    const fresh = this.reader === undefined;
    // A new connection has nothing to forget, and would only gain a slot for each field.
    if (fresh && (this.caller !== undefined || this.action !== undefined)) this.forgetHead();
    this.at = reader.read(input, this.at, limits.maxHeaderBytes);
    if (!reader.done) {
      this.input = undefined;
      // Empty lines before a request are no start of one.
      if (fresh && reader.length > 0) {
        this.reader = reader;
        this.began = this.since = Time.ticks;
      }
      return undefined;
    }
    if (!fresh) this.reader = undefined;
    const head = parseHead(reader.text, limits.maxHeaders);
    const length = bodyLength(head);
    try {
      this.admit(head, length);
    } catch (thrown) {
      // A small body that is already here can be stepped over, which keeps the connection.
      const whole = length >= 0 && this.at + length <= input.byteLength;
      if (whole) this.useUpTo(this.at + length);
      this.turnAway(thrown, !whole, head.verb === "HEAD");
      return undefined;
    }
    this.keep(head, reader);
    return length;
  }

  /** Remembers a head that is likely to come again, or else counts what stays of it until its response. */
  private keep(head: Head, { text, length }: HeadReader): void {
    const bytes = keptBytes(head);
    const likely = head.lengthLine !== undefined && head.expect === undefined && this.action === undefined;
    if (likely && length <= this.server.limits.readBytes && this.transport.mayRemember(length + bytes)) {
      this.repeated = new RepeatedHead(text, head, length + bytes);
    } else if (bytes > UNCOUNTED_HEAD_BYTES) {
      this.headBytes = bytes;
      this.account();
    }
  }

  private readBody(reader: BodyReader, input: ArrayBuffer): void {
    const { wanted } = reader;
    if (wanted) {
      const { limits, starved } = this.server;
      // It queues behind those that wait, or a busy client could take the memory back each time that it frees it.
      const itsTurn = this.waiting || !starved;
      if (!this.proceedIf(itsTurn && this.hasRoom(roomForBody(wanted, limits)))) return;
      if (wanted > limits.readBytes) this.transport.forgetHeads(this);
      reader.grow();
      this.account();
    }
    this.useUpTo(reader.read(input, this.at));
    if (!reader.done) return;
    this.reader = undefined;
    return this.answer(reader.bytes.buffer as ArrayBuffer, 0, reader.length);
  }

  private hasRoomForHead(reader: HeadReader | undefined): boolean {
    const { limits, starved } = this.server;
    const { readBytes, maxHeldBytes, maxBodyBytes } = limits;
    if (reader !== undefined) return this.hasRoom(reader.length >= readBytes ? maxHeldBytes >> 1 : readBytes * 7);
    // Uploads that wait each hold the piece that came with their head. Together they must leave room for one to go on.
    const parked = starved || this.waiting ? this.transport.parkedBytes() : 0;
    if (parked !== 0 && parked + roomForBody(maxBodyBytes, limits) > maxHeldBytes) return false;
    return this.hasRoom(readBytes * 7);
  }

  /** Whether this much memory is free of other peers' claims. */
  private hasRoom(bytes: number): boolean {
    const own = this.heldBytes ?? 0;
    return this.server.heldBytes === own || this.server.hasRoom(bytes - own);
  }

  /** Without room, the connection waits to be polled. */
  private proceedIf(room: boolean): boolean {
    if (!room) this.server.starved = true;
    if (room === !this.waiting) return room;
    this.waiting = !room;
    this.began = this.since = Time.ticks;
    if (!room) this.server.pollIn(0);
    return room;
  }
}

/** Room for the bytes, their text and their values, so that a body that was taken is not refused at its end. */
function roomForBody(bytes: number, limits: Limits): number {
  return bytes * 3 + limits.readBytes * 4;
}

/** The size of the fields that outlast parsing. */
function keptBytes({ version = "", method = "", name = "", origin = "", requestedHeaders = "", params }: Head): number {
  let bytes = version.length + method.length + name.length + origin.length + requestedHeaders.length;
  if (params !== undefined) for (const [key, value] of params) bytes += PARAM_BYTES + key.length + value.length;
  return bytes;
}
