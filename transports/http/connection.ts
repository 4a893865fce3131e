import Time from "time";
import { outOfRoom, quote, tooLarge, toRpcError } from "../../src/errors";
import { elapsed } from "../../src/transport";
import { BodyReader } from "./body-reader";
import { bodyLength, parseHead, type Head } from "./head";
import { HeadReader } from "./head-reader";
import { refusal } from "./refusal";
import { RepeatedHead } from "./repeated-head";
import { Responder } from "./responder";
import { CONTINUE } from "./response";
import { deliver, route, type Action } from "./routes";
import type { HttpTransport } from "./transport";

// What the connection is doing.
/** The socket has not yet said how much it takes. */
const OPENING = 0;
const READING = 1;
const ANSWERING = 2;
/** The last response is written. Input is thrown away, since closing over unread bytes would reset the client. */
const LINGERING = 3;
const CLOSED = 4;

/** One client's socket: it reads requests one at a time, within the memory that all connections share. */
export class Connection extends Responder {
  declare readonly transport: HttpTransport;
  declare repeated: RepeatedHead | undefined;
  declare private phase: number;
  declare private reader: HeadReader | BodyReader | undefined;
  /** What to do with the current head's body. It is `deliver` when unset. */
  declare private action: Action | undefined;
  /** When the peer last did something. */
  declare private since: number;
  /** When the request that is being read began, or the wait for memory ended. */
  declare private began: number;
  /** The size of the send buffer. */
  declare private capacity: number;
  declare private heldBytes: number | undefined;
  /** What is kept of a head that is too large to go uncounted. */
  declare private headBytes: number | undefined;
  declare private waiting: boolean | undefined;
  /** Set when the client may still be sending as the connection ends. */
  declare private linger: boolean | undefined;

  start(): void {
    this.phase = OPENING;
    this.readable = this.writable = 0;
    this.since = Time.ticks;
  }

  onWritable(count: number): void {
    this.writable = count;
    if (this.unsent === undefined && this.phase === READING) return;
    this.since = Time.ticks;
    if (this.phase === OPENING) {
      this.capacity = count;
      this.phase = READING;
    } else if (this.unsent !== undefined && this.writeUnsent()) this.resume();
    this.advance();
  }

  /** Serves what has arrived, as far as it can go without waiting. */
  advance(): void {
    try {
      while (this.phase === READING && this.unsent === undefined) {
        const input = this.input ?? (this.readable > 0 ? this.readMore() : undefined);
        if (input === undefined || !this.consume(input)) break;
      }
    } catch (thrown) {
      this.turnAway(thrown, true);
    }
    if (this.phase === LINGERING) this.drain();
    if (this.reader !== undefined || this.input !== undefined || this.unsent !== undefined || this.heldBytes) {
      this.account();
      this.server.pollIn(this.server.limits.stallMs);
    }
  }

  /** The milliseconds until `expire` is due. They are fewer while others need the socket or the memory. */
  timeLeft(now: number, crowded: boolean): number {
    const { limits, starved } = this.server;
    const { stallMs, requestMs } = limits;
    const quiet = elapsed(this.since, now);
    const pressed = crowded || starved;
    if (this.unsent !== undefined) return (pressed ? stallMs * 2 : limits.unreadMs) - quiet;
    if (this.phase === ANSWERING) return limits.idleMs;
    if (this.waiting) return requestMs - elapsed(this.began, now);
    if (this.phase === LINGERING || this.reader !== undefined) {
      const taken = elapsed(this.began, now);
      if (this.phase === LINGERING) return Math.min(stallMs / 2 - quiet, (crowded ? stallMs : requestMs) - taken);
      return pressed ? Math.min(stallMs - quiet, stallMs * 3 - taken) : requestMs - taken;
    }
    // A client that has only just connected is about to send. One that has been answered expects a close at any time.
    if (this.caller === undefined) return (crowded ? stallMs : requestMs) - quiet;
    return (crowded ? stallMs / 4 : limits.idleMs) - quiet;
  }

  expire(): void {
    if (this.unsent !== undefined || this.phase !== READING) this.abort();
    else if (this.waiting) this.turnAway(outOfRoom(), true);
    else {
      if (this.reader) this.turnAway(refusal(408, "The request took too long to arrive (requestMs, stallMs)"), true);
      this.abort();
    }
  }

  abort(): void {
    if (this.phase === CLOSED) return;
    this.phase = CLOSED;
    this.reader = this.headBytes = undefined;
    this.shut();
    this.account();
    this.transport.release(this);
  }

  protected onBroken(): void {
    this.abort();
  }

  protected mustYield(): boolean {
    return this.transport.crowded && this.readable === 0 && this.input === undefined;
  }

  protected onResponded(): void {
    if (this.phase === CLOSED) return;
    this.since = Time.ticks;
    if (this.closing) {
      this.phase = LINGERING;
      this.began = this.since;
    } else this.phase = READING;
    if (this.headBytes) this.forgetHead();
    // A reply that came later than its request has no socket event to carry on from.
    if (this.closing || this.input !== undefined || this.readable > 0 || this.unsent !== undefined || this.heldBytes) {
      this.server.pollIn(0);
    }
  }

  private readMore(): ArrayBuffer | undefined {
    const { reader, server } = this;
    if (server.heldBytes !== 0 && !(reader instanceof BodyReader)) {
      const { readBytes, maxHeldBytes } = server.limits;
      if (!this.findRoom(reader && reader.length >= readBytes ? maxHeldBytes >> 1 : readBytes * 7)) return undefined;
    } else if (this.waiting) this.findRoom(0);
    if (reader !== undefined) this.since = Time.ticks;
    return this.fill();
  }

  /** Whether this much memory is free of other peers' claims. If not, the connection waits to be polled. */
  private findRoom(bytes: number): boolean {
    const { server } = this;
    const own = this.heldBytes ?? 0;
    const found = bytes === 0 || server.heldBytes === own || server.hasRoom(bytes - own);
    if (!found) server.starved = true;
    if (found === !this.waiting) return found;
    this.waiting = !found;
    this.began = this.since = Time.ticks;
    if (!found) server.pollIn(0);
    return found;
  }

  /** Uses some of the input. Returns false if it has to wait for memory. */
  private consume(input: ArrayBuffer): boolean {
    const reader = this.reader;
    if (reader instanceof BodyReader) return this.readBody(reader, input);
    let length = reader === undefined && this.repeated !== undefined ? this.repeated.match(input, this.at) : -1;
    let start = this.at;
    if (length >= 0 && length <= this.server.limits.maxBodyBytes) start += this.repeated!.length;
    else {
      const parsed = this.readHead(reader ?? new HeadReader(), input);
      if (parsed === undefined) return true;
      length = parsed;
      start = this.at;
    }
    const end = start + length;
    if (length >= 0 && end <= input.byteLength) {
      this.useUpTo(end);
      this.answer(input, start, end);
    } else {
      this.useUpTo(start);
      this.reader = new BodyReader(length, this.server.limits);
      this.began = this.since = Time.ticks;
    }
    return true;
  }

  private useUpTo(end: number): void {
    if (end === this.input?.byteLength) this.input = undefined;
    else this.at = end;
  }

  /** Returns the length of the body once there is a head that is to be served. */
  private readHead(reader: HeadReader, input: ArrayBuffer): number | undefined {
    const { limits } = this.server;
    const fresh = this.reader === undefined;
    if (fresh && this.caller !== undefined) this.forgetHead();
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
    if (reader.length > limits.readBytes) this.headBytes = keptBytes(head, reader.length);
    else if (head.lengthLine !== undefined && head.expect === undefined && this.action === undefined) {
      this.repeated = new RepeatedHead(reader.text, reader.length, head);
    }
    return length;
  }

  private admit(head: Head, length: number): void {
    const { maxBodyBytes } = this.server.limits;
    if (head.old) this.closing = this.unchunked = true;
    else if (head.connection !== undefined && head.connection.toLowerCase().includes("close")) this.closing = true;
    const action = route(this, head);
    if (action !== deliver) this.action = action;
    if (length > maxBodyBytes) throw tooLarge(maxBodyBytes);
    if (head.expect === undefined || head.old) return;
    if (head.expect.toLowerCase() !== "100-continue") throw refusal(417, 'The only Expect is "100-continue"');
    this.writeText(CONTINUE);
  }

  private readBody(reader: BodyReader, input: ArrayBuffer): boolean {
    const { wanted } = reader;
    if (wanted) {
      const { readBytes } = this.server.limits;
      // Room for the bytes, their text and their values, so that a body that was taken is not refused at its end.
      if (!this.findRoom(wanted * 3 + readBytes * 4)) return false;
      if (wanted > readBytes) this.transport.forgetHeads(this);
      reader.grow();
      this.account();
    }
    this.useUpTo(reader.read(input, this.at));
    if (reader.done) {
      this.reader = undefined;
      this.answer(reader.bytes.buffer as ArrayBuffer, 0, reader.length);
    }
    return true;
  }

  private answer(buffer: ArrayBuffer, start: number, end: number): void {
    this.phase = ANSWERING;
    if (this.heldBytes) this.account();
    if (this.action === undefined) return this.server.receive(this, buffer, start, end);
    try {
      this.action(this, buffer, start, end);
    } catch (thrown) {
      this.turnAway(thrown, false);
    }
  }

  /** Refuses a request. With `last`, where the next one would start is not known, so there is none. */
  private turnAway(thrown: unknown, last: boolean, bodiless = false): void {
    if (this.phase === CLOSED) return;
    const error = toRpcError(thrown);
    this.server.log?.(`HTTP ${error.status}: ${quote(error.message)}`);
    if (last) {
      this.closing = this.linger = true;
      this.reader = this.input = this.waiting = undefined;
    }
    this.phase = ANSWERING;
    if (bodiless) this.respondEmpty(error.status);
    else this.refuse(error);
    this.forgetHead();
  }

  private forgetHead(): void {
    this.repeated = this.action = this.mirror = this.headers = this.headBytes = undefined;
    this.session = this.sentSession = this.replyOnly = undefined;
  }

  private drain(): void {
    if (this.readable > 0 || this.input !== undefined) {
      this.linger = true;
      this.since = Time.ticks;
    }
    while (this.readable > 0) this.fill();
    this.input = undefined;
    // Closing with data in flight can bring a board down, so wait until the client has it all.
    if (!this.linger && this.unsent === undefined && this.writable >= this.capacity) this.abort();
  }

  private account(): void {
    const { reader } = this;
    const gathered = reader instanceof BodyReader ? reader.bytes.length : (reader?.length ?? 0);
    const bytes = gathered + (this.input?.byteLength ?? 0) + (this.headBytes ?? 0);
    this.server.hold(bytes - (this.heldBytes ?? 0));
    this.heldBytes = bytes;
  }
}

function keptBytes({ version = "", method = "", name = "", requestedHeaders = "", params }: Head, length: number): number {
  return params ? length + params.size * 64 : 1 + version.length + method.length + name.length + requestedHeaders.length;
}
