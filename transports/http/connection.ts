import Time from "time";
import { receive } from "../../src/dispatch";
import { outOfRoom, quote, tooLarge, toRpcError } from "../../src/errors";
import { Request } from "../../src/request";
import type { Server } from "../../src/server";
import { elapsed, type Transport } from "../../src/transport";
import type { Head } from "./head";
import { refusal } from "./refusal";
import { RequestReader } from "./request-reader";
import { CONTINUE, retryAfter } from "./response";
import { deliver, route } from "./routes";

// What the connection is doing.
/** The socket has not yet said how much it takes. */
const OPENING = 0;
const READING = 1;
const ANSWERING = 2;
/** The last response is written. Input is thrown away, since closing over unread bytes would reset the client. */
const LINGERING = 3;
const CLOSED = 4;

/** One client's socket, from its opening to its close: one exchange at a time, and how long each step may take. */
export class Connection extends RequestReader {
  /** Known only where logins are watched. */
  declare remoteAddress: string | undefined;
  private phase = OPENING;
  /** The size of the send buffer. */
  declare private capacity: number;
  /** Set when the client may still be sending as the connection ends. */
  declare private linger: boolean | undefined;

  constructor(server: Server, transport: Transport) {
    super(server, transport);
  }

  onWritable(count: number): void {
    this.writable = count;
    if (!this.unsent && this.phase === READING) return;
    if (this.phase !== OPENING) this.since = Time.ticks;
    if (this.phase === OPENING) {
      this.capacity = count;
      this.phase = READING;
      if (this.readable === 0) return;
    } else if (this.unsent && this.writeUnsent()) this.resume();
    this.advance();
  }

  /** Serves what has arrived, as far as it can go without waiting. */
  advance(): void {
    try {
      while (this.phase === READING && !this.unsent) {
        let input = this.input;
        if (!input) {
          if (this.readable === 0) break;
          // With nothing held for any peer there is no part of a request here, and no lack of room.
          input = this.server.heldBytes === 0 && !this.waiting && !this.reader ? this.fill(true) : this.readMore();
          if (!input) break;
        }
        this.consume(input);
        if (!this.input ? this.readable === 0 : this.waiting) break;
      }
    } catch (thrown) {
      this.turnAway(thrown, true);
    }
    const phase = this.phase;
    if (phase === LINGERING) this.drain();
    else if (phase === OPENING) this.server.pollIn(this.server.limits.stallMs >> 4);
    if (this.reader || this.input || this.unsent || this.heldBytes) {
      this.account();
      this.server.pollIn(this.server.limits.stallMs);
    }
  }

  override address(): string | undefined {
    return this.remoteAddress;
  }

  /** Whether it holds memory that it is on its way to freeing. */
  get moving(): boolean {
    return this.unsent !== undefined || (!this.waiting && this.reader !== undefined);
  }

  poll(): void {
    if (this.broken) return this.abort();
    // A socket whose peer sent and left never becomes writable, and reports the close only once it has been read.
    if (this.phase === OPENING && this.readable > 0) this.phase = READING;
    if (this.phase !== OPENING) this.advance();
  }

  /** The milliseconds until `expire` is due. They are fewer while others need the socket or the memory. */
  timeLeft(now: number, crowded: boolean, moving: boolean): number {
    const { limits, starved } = this.server;
    const { stallMs, requestMs } = limits;
    const quiet = elapsed(this.since, now);
    const pressed = crowded || starved;
    if (this.unsent) return (pressed ? stallMs * 2 : limits.unreadMs) - quiet;
    if (this.phase === ANSWERING) return limits.idleMs;
    // Memory that another upload or reply holds will soon come free. What calls hold may not.
    if (this.waiting) return (moving ? requestMs : stallMs * 3) - elapsed(this.began, now);
    if (this.phase === LINGERING || this.reader) {
      const taken = elapsed(this.began, now);
      if (this.phase === LINGERING) return Math.min(stallMs / 2 - quiet, (crowded ? stallMs : requestMs) - taken);
      return pressed ? Math.min(stallMs - quiet, stallMs * 3 - taken) : requestMs - taken;
    }
    // A client that has only just connected is about to send. One that has been answered expects a close at any time.
    if (this.caller === undefined) return (crowded ? stallMs : requestMs) - quiet;
    return (crowded ? stallMs / 4 : limits.idleMs) - quiet;
  }

  expire(): void {
    if (this.unsent || this.phase !== READING) this.abort();
    else if (this.waiting) this.turnAway(outOfRoom(), true);
    else if (!this.reader) this.abort();
    else {
      this.turnAway(refusal(408, "The request took too long to arrive (requestMs, stallMs)"), true);
      // A client that has stalled is not sending, so the socket can go as soon as it has the answer.
      this.linger = false;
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

  protected override onBlocked(): void {
    this.since = Time.ticks;
    this.server.pollIn(this.server.limits.stallMs);
  }

  protected onResponded(): void {
    if (this.phase === CLOSED) return;
    const closing = this.closing;
    this.since = Time.ticks;
    this.phase = closing ? LINGERING : READING;
    if (closing) this.began = this.since;
    const held = this.heldBytes;
    if (held && this.headBytes) {
      this.forgetHead();
      this.account();
    }
    // A reply that came later than its request has no socket event to carry on from.
    if (closing || held || this.input || this.readable > 0 || this.unsent) this.server.pollIn(0);
  }

  protected admit(head: Head, length: number): void {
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

  protected answer(buffer: ArrayBuffer, start: number, end: number): void {
    this.phase = ANSWERING;
    if (this.heldBytes) this.account();
    if (!this.action) return receive(this, buffer, start, end);
    try {
      this.action(this, buffer, start, end);
    } catch (thrown) {
      this.turnAway(thrown, false);
    }
  }

  protected turnAway(thrown: unknown, last: boolean, bodiless = false): void {
    if (this.phase === CLOSED) return;
    const error = toRpcError(thrown);
    this.server.log?.(`HTTP ${error.status}: ${quote(error.message)}`);
    // Clients probe for paths and streams as a matter of course.
    if (error.status !== 404 && error.status !== 405)
      this.server.app.ended?.(new Request(this, new ArrayBuffer(0), 0, 0), error);
    // Being recognised as a repeat of that head would be a way to try a token that is not slowed down.
    if (error.status === 401 || error.status === 429) this.transport.lastHead = undefined;
    if (error.status === 429) this.headers = `${this.headers ?? ""}${retryAfter(error)}`;
    if (last) {
      this.closing = this.linger = true;
      this.reader = this.input = this.waiting = undefined;
    }
    this.phase = ANSWERING;
    if (bodiless) this.respondEmpty(error.status);
    else this.refuse(error);
    this.forgetHead();
    this.account();
  }

  private drain(): void {
    if (this.readable > 0 || this.input) {
      this.linger = true;
      this.since = Time.ticks;
    }
    while (this.readable > 0) this.fill();
    this.input = undefined;
    // Closing with data in flight can bring a board down, so wait until the client has it all.
    if (!this.linger && !this.unsent && this.writable >= this.capacity) this.abort();
  }
}
