import Time from "time";
import type { Limits } from "../../src/limits";
import type { Server } from "../../src/server";
import type { Transport } from "../../src/transport";
import { BodyReader } from "./body-reader";
import { bodyLength, parseHead, type Head } from "./head";
import { HeadReader } from "./head-reader";
import { RepeatedHead } from "./repeated-head";
import { Responder } from "./responder";
import type { Action } from "./routes";

// What a reader and an Mcp-Param header take beyond their bytes.
const READER_BYTES = 320;
const PARAM_BYTES = 104;

/** Enough for the usual version, method and name. */
const UNCOUNTED_HEAD_BYTES = 64;

/** The reading half of a connection: it gathers heads and bodies, within the memory that all connections share. */
export abstract class RequestReader extends Responder {
  repeated: RepeatedHead | undefined;
  heldBytes: number | undefined;
  /** Set while it cannot read on until memory comes free. */
  waiting: boolean | undefined;
  protected reader: HeadReader | BodyReader | undefined;
  /** What to do with the current head's body. It is `deliver` when unset. */
  protected action: Action | undefined;
  /** When the peer last did something. */
  protected since = Time.ticks;
  /** When the request that is being read began, or the wait for memory ended. */
  declare began: number;
  /** What is kept of a head that is too large to go uncounted. */
  declare protected headBytes: number | undefined;

  constructor(server: Server, transport: Transport) {
    super(server, transport);
  }

  /** Prepares to serve a head, or throws a refusal. */
  protected abstract admit(head: Head, length: number): void;

  /** Serves a request whose body has arrived. */
  protected abstract answer(buffer: ArrayBuffer, start: number, end: number): void;

  /** Refuses a request. With `last`, where the next one would start is not known, so there is none. */
  protected abstract turnAway(thrown: unknown, last: boolean, bodiless?: boolean): void;

  /** The next piece of input, unless it has to wait for memory. */
  protected readMore(): ArrayBuffer | undefined {
    const reader = this.reader;
    if (!this.proceedIf(reader instanceof BodyReader || this.hasRoomForHead(reader))) return undefined;
    if (reader) this.since = Time.ticks;
    return this.fill();
  }

  /** Uses some of the input. If it has to wait for memory first, it sets `waiting`. */
  protected consume(input: ArrayBuffer): void {
    const reader = this.reader;
    if (reader && reader instanceof BodyReader) return this.readBody(reader, input);
    let start = this.at;
    let length = -1;
    if (!reader) {
      if (this.repeated) length = this.repeated.match(input, start);
      if (length < 0) length = this.recognise(input, start);
    }
    if (length >= 0 && length <= this.server.limits.maxBodyBytes) start += this.repeated!.length;
    else {
      const parsed = this.readHead(reader ?? new HeadReader(), input);
      if (parsed === undefined) return;
      length = parsed;
      start = this.at;
    }
    const end = start + length;
    const size = input.byteLength;
    if (length >= 0 && end <= size) {
      if (end === size) this.input = undefined;
      else this.at = end;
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
    if (bytes === (this.heldBytes ?? 0)) return;
    this.server.hold(bytes - (this.heldBytes ?? 0));
    this.heldBytes = bytes;
  }

  private useUpTo(end: number): void {
    if (end === this.input?.byteLength) this.input = undefined;
    else this.at = end;
  }

  /**
   * The Content-Length, if the head is this connection's last for another name, or the last that any connection parsed,
   * since a client sends the same on each socket that it opens. Otherwise -1.
   */
  private recognise(input: ArrayBuffer, start: number): number {
    const known = this.repeated ?? this.transport.lastHead;
    if (!known) return -1;
    const own = known === this.repeated;
    let head: RepeatedHead | undefined = known;
    let length = own || !known.hasCredential(input, start) ? -1 : known.match(input, start);
    if (length < 0 && (head = known.renamed(input, start)) && (own || head.hasCredential(input, start))) {
      length = head.match(input, start);
    }
    if (length < 0 || (!own && head !== known && !this.transport.mayRemember(head!.length))) return -1;
    const facts = (this.repeated = head!).facts;
    this.action = undefined;
    this.caller = facts.caller;
    this.session = this.sentSession = facts.session;
    this.mirror = facts.mirror;
    this.headers = facts.headers;
    this.closing = facts.closing;
    this.replyOnly = facts.replyOnly;
    return length;
  }

  /** Returns the length of the body once there is a head that is to be served. */
  private readHead(reader: HeadReader, input: ArrayBuffer): number | undefined {
    const { limits } = this.server;
    const fresh = !this.reader;
    if (fresh && (this.caller !== undefined || this.action)) this.forgetHead();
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
    const { transport, caller, session, mirror, replyOnly, headers, closing } = this;
    const likely = head.plain && head.lengthAt && !head.expect && !head.params && !head.old && !this.action;
    if (likely && length <= this.server.limits.readBytes && transport.mayRemember(length)) {
      const facts = { caller, session, mirror: mirror!, replyOnly, headers, closing };
      this.repeated = transport.lastHead = RepeatedHead.of(text, head, facts);
      return;
    }
    const bytes = keptBytes(head);
    if (bytes > UNCOUNTED_HEAD_BYTES) {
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
    // When only long waits hold memory, it makes do with what they leave free, since this request may end one.
    const tight = !this.hasRoom(readBytes * 7) && !this.transport.moving;
    const small = tight ? maxHeldBytes >> 2 : readBytes * 7;
    if (reader) return this.hasRoom(reader.length >= readBytes ? maxHeldBytes >> 1 : small);
    // Uploads that wait each hold the piece that came with their head. Together they must leave room for one to go on.
    const parked = starved || this.waiting ? this.transport.parkedBytes() : 0;
    if (parked !== 0 && parked + roomForBody(maxBodyBytes, limits) > maxHeldBytes) return false;
    return this.hasRoom(small);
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
  if (params) for (const [key, value] of params) bytes += PARAM_BYTES + key.length + value.length;
  return bytes;
}
