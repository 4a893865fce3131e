import { receive } from "../../src/dispatch";
import { randomBytes } from "../../src/engine";
import { describe } from "../../src/errors";
import { account } from "../../src/held";
import type { Server } from "../../src/server";
import type { Outbound } from "../outbound";
import { StreamChannel } from "../stream-channel";
import { giveTurns, type SharedSocket, type Waiter } from "../turns";
import { ENVELOPE_BYTES } from "./fragments";
import type { Reader } from "./reader";
import type { Repeat } from "./repeat";
import { ReplyFrame } from "./reply-frame";
import { Session, type SessionOwner } from "./session";
import type { ZenohTransport } from "./transport";
import { REQUEST } from "./wire";

/** One session with the router. It reads queries while the router takes what it writes. */
export class Connection extends StreamChannel implements Outbound, SharedSocket, SessionOwner {
  declare readonly transport: ZenohTransport;
  declare readonly zenoh: Session;
  /** Whether the router has shown a sign of life since this was last cleared. */
  declare heard: boolean;
  declare waiting: Waiter[] | undefined;
  /** Set only while it is quiet. Each beat clears it, so that `heard` need not be set for every query. */
  declare repeat: Repeat | undefined;
  declare readonly replyFrame: ReplyFrame;
  /** The last part of its liveliness token. */
  declare boot: string;
  declare heldBytes: number;
  declare private greeted: boolean;

  constructor(server: Server, transport: ZenohTransport, leaseMs: number) {
    super(server, transport);
    this.repeat = undefined;
    this.replyFrame = new ReplyFrame(transport.keyOf("req"));
    this.zenoh = new Session(this, server.limits.readBytes, leaseMs);
    this.heard = this.greeted = false;
    this.waiting = undefined;
    this.heldBytes = 0;
  }

  get accepted(): boolean {
    return this.zenoh.routerLeaseMs !== undefined;
  }

  get failed(): boolean {
    return this.broken === true;
  }

  get flushed(): boolean {
    return !this.unsent;
  }

  /** Whether the message in hand is the last that has arrived, and nothing waits to be written. */
  get quiet(): boolean {
    return this.readable === 0 && this.zenoh.heldBytes === 0 && this.flushed && !this.waiting && !this.gone;
  }

  onReadable(count: number): void {
    const repeat = this.repeat;
    if (!repeat || count > repeat.mostBytes) this.readable = count;
    else {
      const buffer = this.stream.read(count) as ArrayBuffer;
      if (repeat.takes(buffer, count)) {
        receive(repeat, buffer, repeat.start, count);
        if (!repeat.open) return;
        this.repeat = undefined;
        return this.transport.keep(repeat);
      }
      this.zenoh.take(new Uint8Array(buffer));
    }
    this.repeat = undefined;
    this.heard = true;
    return this.advance();
  }

  onWritable(count: number): void {
    this.writable = count;
    if (this.repeat) return;
    if (!this.unsent && this.greeted && !this.waiting) return;
    if (!this.greeted) this.zenoh.greet(new Uint8Array(randomBytes(16)));
    this.greeted = true;
    // The router's keep-alives may be stuck behind queries that cannot be read yet.
    if (count > 0) this.heard = true;
    if (!this.writeUnsent()) return;
    return giveTurns(this);
  }

  onOpen(): void {
    this.transport.onOpen();
  }

  admits(size: number, moreBytes: number): boolean {
    const { server } = this;
    // Many fragments can come in one turn.
    account(this.server, this, this.zenoh.heldBytes);
    // It is in memory twice while its pieces are joined.
    return size <= server.limits.maxBodyBytes + ENVELOPE_BYTES && server.makeRoom(size + moreBytes);
  }

  advance(): void {
    const zenoh = this.zenoh;
    while (!this.unsent && !this.gone) {
      let message: Reader | undefined;
      try {
        message = zenoh.next();
      } catch (thrown) {
        return this.transport.lose(describe(thrown));
      }
      if (message) {
        if (this.heldBytes !== 0) account(this.server, this, 0);
        if (message.kind === REQUEST) this.transport.serve(this, message);
      } else if (this.readable === 0) break;
      else {
        zenoh.take(new Uint8Array(this.fill()));
        this.input = undefined;
      }
    }
    if (!this.gone) account(this.server, this, zenoh.heldBytes);
  }

  abort(): void {
    this.waiting = this.repeat = undefined;
    account(this.server, this, 0);
    this.shut();
  }

  protected override onBlocked(): void {
    this.repeat = undefined;
  }
}
