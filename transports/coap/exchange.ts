import Time from "time";
import { Channel } from "../../src/channel";
import { encodeOutput, joinBytes } from "../../src/engine";
import type { Request } from "../../src/request";
import type { Server } from "../../src/server";
import { ACCEPTED, elapsed, EVENT } from "../../src/transport";
import { callerOf } from "../meta-token";
import {
  ABSENT,
  ACKNOWLEDGEMENT,
  addOption,
  BLOCK1,
  BLOCK2,
  blockBytes,
  blockOffset,
  CHANGED,
  codeOf,
  CONFIRMABLE,
  CONTENT,
  CONTENT_FORMAT,
  EMPTY,
  encode,
  ETAG,
  EXPONENT,
  JSON_FORMAT,
  JSON_OPTIONS,
  LARGEST_EXPONENT,
  MORE,
  NON_CONFIRMABLE,
  OBSERVE,
  SERVER_ERROR,
  type Datagram,
  type Message,
} from "./message";
import { DATAGRAM_BYTES, type Peer } from "./peers";
import type { CoapTransport } from "./transport";

const EXCHANGE_BYTES = 768;
const MAX_RETRANSMIT = 4;

/**
 * One request and what is sent back for it. Its messages go one at a time, each a block at a time, and the next piece
 * is written only when the peer has taken the last.
 */
export class Exchange extends Channel {
  declare readonly transport: CoapTransport;
  /** The request's datagram, while it is being handled. */
  declare datagram: Datagram | undefined;
  /** The request that is yet to be answered or acknowledged: the first, or one for a further block. */
  declare asked: Message | undefined;
  declare id: number;
  /** The id of the first block, if the request came in several. */
  declare firstId: number | undefined;
  declare token: Uint8Array;
  /** Set once the request has been admitted. */
  declare client: Peer | undefined;
  /** How much of the present message has been sent. */
  declare offset: number;
  declare done: boolean;
  /** The last acknowledgement that carried a block, and the id that it answers. */
  declare reply: Uint8Array | undefined;
  declare replyId: number | undefined;
  /** The confirmable message that awaits its acknowledgement. */
  declare unconfirmed: Uint8Array | undefined;
  declare unconfirmedId: number | undefined;
  /** Whether the second block was asked for under the request's own token. */
  declare keepsToken: boolean | undefined;
  /** What has been written of the present message and not sent. */
  declare private pending: Uint8Array | undefined;
  declare private whole: boolean;
  declare private status: number;
  declare private exponent: number;
  declare private readonly block1: number;
  declare private readonly confirmable: boolean;
  declare private sequence: number | undefined;
  declare private etag: number;
  /** When the wait for the peer began, and how long until the next retransmission from then. */
  declare private sentAt: number;
  declare private retryMs: number;
  declare private retries: number;
  /** Defined while it is in the transport's list. */
  declare private heldBytes: number | undefined;

  constructor(server: Server, transport: CoapTransport, datagram: Datagram, request: Message) {
    super(server, transport);
    const { block2 } = request;
    this.datagram = datagram;
    this.asked = request;
    this.id = request.id;
    this.token = request.token;
    this.block1 = request.block1;
    this.confirmable = request.type === CONFIRMABLE;
    this.replyOnly = request.observe !== 0;
    this.exponent = block2 === ABSENT ? LARGEST_EXPONENT : block2 & EXPONENT;
    this.offset = 0;
    this.done = false;
    this.caller = undefined;
  }

  override identify(message: Request, text: string): void {
    this.caller = callerOf(message, text);
    return this.transport.admit(this, message);
  }

  override address(): string {
    return this.datagram!.address;
  }

  /** As a transport's `send`. */
  take(text: string, more: boolean, status: number): boolean {
    if (this.done) return true;
    const encoded = encodeOutput(text);
    const bytes = new Uint8Array(encoded);
    if (this.client === undefined) return this.turnAway(more ? undefined : bytes, status);
    if (status === ACCEPTED && !this.replyOnly && this.openStream()) return true;
    this.pending = this.pending === undefined ? bytes : joinBytes(this.pending, bytes);
    this.whole = !more;
    this.status = status;
    const wantsMore = !more || this.pending.length > blockBytes(this.exponent) ? this.sendBlock() : true;
    if (this.heldBytes !== undefined) this.account();
    return wantsMore;
  }

  /** The core has seen the request. Whatever is still to come makes the exchange an open one. */
  settle(): boolean {
    const { client, session } = this;
    if (client === undefined) return false;
    if (session !== client.session) {
      if (client.session !== undefined) this.server.endSession(client.session);
      client.session = session;
      client.caller = this.caller;
    }
    if (this.done) return false;
    // Views would keep the whole datagram.
    this.token = this.token.slice();
    if (this.asked) this.asked = { ...this.asked, token: this.token };
    this.datagram = undefined;
    this.heldBytes = 0;
    client.open++;
    this.transport.track(this);
    this.account();
    // A handler that only awaits what is ready still gets its reply into the acknowledgement.
    this.server.pollIn(0);
    return false;
  }

  /** The peer asks for the block at `offset`, which also shows that it has the one before. */
  continueWith(request: Message): void {
    this.asked = request;
    this.exponent = Math.min(this.exponent, request.block2 & EXPONENT);
    return this.confirm();
  }

  /** The peer has what was sent. */
  confirm(): void {
    this.unconfirmed = this.unconfirmedId = undefined;
    const { pending } = this;
    if (pending === undefined && this.status > EVENT) this.finish();
    const ready = pending !== undefined && (this.whole || pending.length > blockBytes(this.exponent));
    if (!ready || this.sendBlock()) this.resume();
    if (!this.done) this.account();
    // Listeners send what is due when they are polled.
    if (!this.blocked && !this.done) this.server.pollIn(0);
  }

  /** Whether a request is for the block that is next. */
  awaits(request: Message): boolean {
    return this.offset > 0 && blockOffset(request.block2) === this.offset;
  }

  /** An empty notification, which a peer that has gone or has forgotten the request does not acknowledge. */
  override keepAlive(): void {
    if (this.done || this.replyOnly || this.pending !== undefined || this.unconfirmed !== undefined) return;
    this.status = EVENT;
    this.transmit(CONTENT, this.optionsFor(ABSENT, false), undefined);
  }

  abort(): void {
    if (this.done) return;
    const { asked } = this;
    if (asked) this.transport.answer(this.client!, asked, SERVER_ERROR);
    else this.transport.write(encode(NON_CONFIRMABLE, SERVER_ERROR, this.transport.nextId(), this.token), this.client!);
    this.abandon();
  }

  /** Cancels the call and drops what waits. */
  abandon(): void {
    this.finish();
    this.hangUp();
  }

  /** Sends what is due, gives up on a peer that has kept it waiting for `patienceMs`, and says when to call again. */
  poll(now: number, patienceMs: number): number {
    if (this.done) return Infinity;
    if (this.offset === 0) this.acknowledge();
    if (this.unconfirmed === undefined && this.offset === 0) return Infinity;
    const waited = elapsed(this.sentAt, now);
    const retryAt = this.unconfirmed ? this.retryMs * ((2 << this.retries) - 1) : Infinity;
    if (waited >= patienceMs || (waited >= retryAt && this.retries === MAX_RETRANSMIT)) {
      this.abandon();
      return Infinity;
    }
    if (waited < retryAt) return Math.min(retryAt, patienceMs) - waited;
    this.retries++;
    this.transport.write(this.unconfirmed!, this.client!);
    return 0;
  }

  isStalled(now: number, ms: number): boolean {
    return (this.unconfirmed !== undefined || this.offset > 0) && elapsed(this.sentAt, now) >= ms;
  }

  private acknowledge(): void {
    if (this.asked?.type === CONFIRMABLE) this.transport.write(encode(ACKNOWLEDGEMENT, EMPTY, this.id), this.client!);
    this.asked = undefined;
  }

  /** An older client has no request with which to listen, so a notification that it observes stands in for one. */
  private openStream(): boolean {
    const { server } = this;
    if (this.session === undefined || !server.app.Changes) return false;
    try {
      server.changes().attach(this);
    } catch {
      // There are too many streams. The client sees that its notification was taken, and is not observed.
      return false;
    }
    this.keepAlive();
    return true;
  }

  /** Answers a request that was not admitted, once and keeping nothing. */
  private turnAway(error: Uint8Array | undefined, status: number): boolean {
    const { datagram, transport } = this;
    const trusted = (this.caller ?? this.server.authenticate(undefined, this)) !== undefined;
    // Anyone can forge an address, so a stranger gets no more than twice what it sent.
    const room = trusted ? blockBytes(LARGEST_EXPONENT) : datagram!.byteLength * 2 - this.token.length - 7;
    const fits = error !== undefined && error.length <= Math.min(room, blockBytes(LARGEST_EXPONENT));
    transport.answer(
      datagram!,
      this.asked!,
      codeOf(Math.max(status, 400)),
      fits ? JSON_OPTIONS : undefined,
      fits ? error : undefined,
    );
    return (this.done = true);
  }

  /** Sends the next block if it is the peer's turn to get one, and returns whether another message may follow now. */
  private sendBlock(): boolean {
    const { offset, exponent } = this;
    if (offset === 0 ? this.unconfirmed !== undefined : this.asked === undefined) return false;
    const pending = this.pending!;
    const size = blockBytes(exponent);
    const length = pending.length;
    const more = length > size;
    const block = more || offset > 0 ? ((offset / size) << 4) | (more ? MORE : 0) | exponent : ABSENT;
    const isReply = this.status !== EVENT;
    const options = this.optionsFor(block, length > 0);
    this.transmit(length > 0 ? CONTENT : CHANGED, options, more ? pending.subarray(0, size) : pending);
    this.pending = more ? pending.slice(size) : undefined;
    this.offset = more ? offset + size : 0;
    if (more || this.unconfirmed !== undefined) return false;
    if (!isReply) return true;
    if (this.reply !== undefined) this.transport.peers.keep(this.client!, this.replyId!, this.reply);
    this.finish();
    return true;
  }

  private optionsFor(block: number, hasPayload: boolean): number[] {
    const options: number[] = [];
    const isFirst = this.offset === 0;
    let last = 0;
    // It tells the blocks of one message from those of another.
    if (block !== ABSENT)
      last = addOption(options, last, ETAG, isFirst ? (this.etag = 0x10000 + this.transport.nextId()) : this.etag);
    if (isFirst && this.status === EVENT)
      last = addOption(options, last, OBSERVE, (this.sequence = ((this.sequence ?? 0) + 1) & 0xffffff));
    if (hasPayload || this.status === EVENT) last = addOption(options, last, CONTENT_FORMAT, JSON_FORMAT);
    if (block !== ABSENT) last = addOption(options, last, BLOCK2, block);
    if (isFirst && this.block1 !== ABSENT && (this.sequence ?? 0) <= (this.status === EVENT ? 1 : 0))
      addOption(options, last, BLOCK1, this.block1);
    return options;
  }

  private transmit(code: number, options: readonly number[], payload: Uint8Array | undefined): void {
    const { transport, asked } = this;
    // A notification is confirmed before the next is sent, which keeps them in order. An acknowledgement could not be.
    if (asked !== undefined && (this.status !== EVENT || this.offset > 0)) {
      this.asked = undefined;
      this.reply = transport.answer(this.client!, asked, code, options, payload);
      this.replyId = asked.id;
    } else {
      this.acknowledge();
      const id = transport.nextId();
      const confirmable = this.confirmable || !this.replyOnly;
      const datagram = encode(confirmable ? CONFIRMABLE : NON_CONFIRMABLE, code, id, this.token, options, payload);
      transport.write(datagram, this.client!);
      if (confirmable) {
        this.unconfirmed = datagram;
        this.unconfirmedId = id;
        this.retries = 0;
        this.retryMs = Math.ceil(this.server.limits.ackMs * (1 + Math.random() / 2));
      }
    }
    this.sentAt = Time.ticks;
    this.server.pollIn(this.server.limits.ackMs);
  }

  private account(): void {
    if (this.done) return;
    let bytes = EXCHANGE_BYTES;
    for (const held of [this.pending, this.reply, this.unconfirmed]) if (held) bytes += DATAGRAM_BYTES + held.length;
    this.server.hold(bytes - this.heldBytes!);
    this.heldBytes = bytes;
  }

  private finish(): void {
    if (this.done) return;
    const { server, heldBytes } = this;
    const client = this.client!;
    this.done = true;
    if (heldBytes === undefined) return;
    const { exchanges } = this.transport;
    exchanges.splice(exchanges.indexOf(this), 1);
    // A call that ignores its cancellation keeps the channel.
    this.pending = this.reply = this.unconfirmed = this.asked = undefined;
    client.open--;
    client.usedAt = Time.ticks;
    server.hold(-heldBytes);
  }
}
