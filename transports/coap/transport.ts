import UDP from "embedded:io/socket/udp";
import Time from "time";
import type { Channel } from "../../src/channel";
import { receive } from "../../src/dispatch";
import { encodeText, randomBytes } from "../../src/engine";
import { outOfRoom } from "../../src/errors";
import { VALUE_BYTES } from "../../src/limits";
import type { Request } from "../../src/request";
import type { Server, Service } from "../../src/server";
import type { Transport } from "../../src/transport";
import { isLoopback } from "../loopback";
import { Exchange } from "./exchange";
import { Ledger } from "./ledger";
import {
  ABSENT,
  ACKNOWLEDGEMENT,
  BLOCK1,
  CHANGED,
  CONFIRMABLE,
  CONTENT,
  CONTENT_FORMAT,
  CONTINUE,
  decode,
  EMPTY,
  encode,
  GET,
  INCOMPLETE,
  JSON_FORMAT,
  LAST_METHOD,
  LINK_FORMAT,
  METHOD_NOT_ALLOWED,
  NON_CONFIRMABLE,
  NOT_FOUND,
  optionOf,
  POST,
  RESET,
  sameBytes,
  SIZE1,
  TOO_LARGE,
  UNAVAILABLE,
  UNSUPPORTED_FORMAT,
  type Datagram,
  type Message,
} from "./message";
import { Peer, Peers } from "./peers";
import { isRoutine, Routine } from "./routine";
import { Uploads } from "./uploads";

export interface CoapOptions {
  /** The UDP port. The default is 5683. With 0 the simulator picks one. */
  readonly port?: number;
  /** The address to listen on. The default is all of them, and then `serve` needs a token. */
  readonly address?: string;
  onListening?(port: number): void;
}

interface Endpoint {
  readonly address: string;
  readonly port: number;
}

/** The typings leave out `close`. Only the simulator's sockets tell where they are bound. */
type Socket = UDP & { owner: CoapTransport; readonly address?: string; readonly port?: number; close(): void };

const LINKS = '</mcp>;ct=50;rt="mcp.server"';
const DEREGISTER = 1;

function needsToken(): Error {
  return new Error(
    "CoAP needs a token unless it listens on loopback alone, which a board cannot. Give serve() a `token`.",
  );
}

function onReadable(this: UDP, count: number): void {
  const { owner } = this as Socket;
  do {
    owner.take(this.read());
    owner.settle();
  } while (--count > 0 && owner.socket !== undefined);
}

/** Lets whoever is short of memory, on any transport, have what CoAP can do without. */
class Shedding implements Service {
  declare private readonly server: Server;

  constructor(server: Server) {
    this.server = server;
  }

  shed(): void {
    for (const transport of this.server.transports) if (transport instanceof CoapTransport) transport.shed();
  }
}

/** The socket. It finds what each datagram belongs to, and keeps nothing but an upload for a peer without the token. */
export class CoapTransport implements Transport {
  declare socket: Socket | undefined;
  /** Those that outlast the datagram that began them. */
  declare readonly exchanges: Exchange[];
  declare private readonly options: CoapOptions;
  declare private server: Server;
  declare peers: Peers;
  declare ledger: Ledger;
  declare private uploads: Uploads | undefined;
  declare private lastId: number;
  /** The exchange that the core is being handed, and its peer if that is known. */
  declare private current: Exchange | undefined;
  declare private sender: Peer | undefined;
  /** The last exchange, while nothing else has happened since. */
  declare private routine: Routine | undefined;

  constructor(options: CoapOptions) {
    this.options = options;
    this.exchanges = [];
  }

  open(server: Server): void {
    const { port = 5683, address, onListening } = this.options;
    if (server.localOnly && !isLoopback(address)) throw needsToken();
    this.server = server;
    this.peers = new Peers(server);
    this.ledger = new Ledger(server);
    this.lastId = new Uint16Array(randomBytes(2))[0];
    const socket = (this.socket = new UDP({ port, ...(address && { address }), onReadable }) as Socket);
    // A board's socket takes every address, whichever it was given, and a datagram's sender can be forged.
    if (server.localOnly && !isLoopback(socket.address)) throw needsToken();
    socket.owner = this;
    onListening?.(socket.port ?? port);
  }

  poll(now: number): number {
    const { unreadMs, requestMs } = this.server.limits;
    this.endRoutine();
    let next = this.uploads?.expire(now, requestMs) ?? Infinity;
    for (const exchange of [...this.exchanges]) next = Math.min(next, exchange.poll(now, unreadMs));
    next = Math.min(next, this.peers.poll(now));
    // The ledger outlasts the peers, and is long to go through.
    return next < Infinity ? next : this.ledger.poll(now);
  }

  send(channel: Channel, text: string, more: boolean, status: number): boolean {
    return (channel as Exchange).take(text, more, status);
  }

  close(): void {
    if (this.socket === undefined) return;
    this.endRoutine();
    for (const exchange of [...this.exchanges]) exchange.abandon();
    this.uploads?.expire(Time.ticks, 0);
    this.peers.close();
    this.ledger.resize(0);
    this.socket.close();
    this.socket = undefined;
  }

  /** Drops the replies that were kept, and the peers that have missed two chances to go on. */
  shed(): void {
    const now = Time.ticks;
    const { ackMs, stallMs } = this.server.limits;
    if (!this.current) this.endRoutine();
    this.peers.shed(this.current?.client ?? this.sender);
    this.uploads?.expire(now, stallMs);
    for (const exchange of [...this.exchanges]) if (exchange.isStalled(now, ackMs * 2)) exchange.abandon();
  }

  nextId(): number {
    return (this.lastId = (this.lastId + 1) & 0xffff);
  }

  write(datagram: Uint8Array, to: Endpoint): void {
    try {
      this.socket!.write(datagram, to.address, to.port);
    } catch {
      // A datagram that cannot be sent is one more that was lost.
    }
  }

  /** Answers a request in the same step as acknowledging it, and returns the datagram. */
  answer(to: Endpoint, request: Message, code: number, options?: readonly number[], payload?: Uint8Array): Uint8Array {
    const datagram =
      request.type === CONFIRMABLE
        ? encode(ACKNOWLEDGEMENT, code, request.id, request.token, options, payload)
        : encode(NON_CONFIRMABLE, code, this.nextId(), request.token, options, payload);
    this.write(datagram, to);
    return datagram;
  }

  /** Handles a datagram. Last calls are returned, so that XS reuses the frame and leaves handlers more stack. */
  take(datagram: Datagram): unknown {
    const { routine } = this;
    if (!routine) return this.route(datagram);
    const end = datagram.byteLength;
    if (!routine.takeOver(datagram, end)) return this.route(datagram);
    return receive((this.current = routine), datagram, routine.start, end);
  }

  private route(datagram: Datagram): unknown {
    const { server } = this;
    this.endRoutine();
    const message = decode(datagram);
    if (!message) return;
    const { type, code, start } = message;
    const peer = this.peers.find(datagram.address, datagram.port);
    if (type > NON_CONFIRMABLE) return peer && start !== ABSENT && this.takeReceipt(peer, message);
    if (code === EMPTY || code > LAST_METHOD || start === ABSENT) {
      return type === CONFIRMABLE && this.write(encode(RESET, EMPTY, message.id), datagram);
    }
    if (code !== POST || message.path !== "/mcp" || message.refusal) return this.answerOther(datagram, message);
    if (message.format !== JSON_FORMAT && message.format !== ABSENT)
      return this.answer(datagram, message, UNSUPPORTED_FORMAT);
    if (peer && this.takeRepeat(peer, message)) return;
    if (message.block2 >= 16) return this.takeBlockRequest(datagram, peer, message);
    if (message.observe === DEREGISTER) return this.answer(datagram, message, CHANGED);
    this.sender = peer;
    if (message.block1 !== ABSENT) return this.takeUpload(datagram, message);
    const end = datagram.byteLength;
    // The renewal of an observation that has ended.
    if (end === start && message.observe === 0) return this.answer(datagram, message, INCOMPLETE);
    if (end - start > server.limits.maxBodyBytes) return this.refuseSize(datagram, message);
    if (!this.hasRoomToRead(end - start)) return;
    const Kind = isRoutine(message) ? Routine : Exchange;
    return receive((this.current = new Kind(server, this, datagram, message)), datagram, start, end);
  }

  settle(): void {
    const { current } = this;
    this.current = this.sender = undefined;
    this.routine = current?.settle() ? (current as Routine) : undefined;
  }

  /** Lists an exchange that outlasts its datagram. */
  track(exchange: Exchange): void {
    this.exchanges.push(exchange);
    this.server.service(Shedding);
  }

  private endRoutine(): void {
    this.routine?.end();
    this.routine = undefined;
  }

  /** Lets a request run, once its token has been seen. Throws to refuse it. */
  admit(exchange: Exchange, request: Request): void {
    const { server, ledger, sender } = this;
    const now = Time.ticks;
    const peer = sender ?? new Peer(exchange.datagram!.address, exchange.datagram!.port);
    const { firstId, id } = exchange;
    if (firstId !== undefined && firstId !== id) ledger.admit(peer, firstId, now);
    ledger.admit(peer, id, now);
    peer.usedAt = now;
    if (!sender) this.peers.add((this.sender = peer));
    exchange.client = peer;
    // The port may have passed to another program.
    exchange.session = peer.session !== undefined && peer.caller === exchange.caller ? peer.session : undefined;
    // The last of the memory is for answers and cancellations, which free some.
    const most = server.limits.maxHeldBytes;
    if (server.heldBytes < most >> 4) return;
    server.service(Shedding);
    if (!server.makeRoom(most >> 3) && request.has("id") && request.has("method")) throw outOfRoom();
  }

  /** Without room a request is left unanswered, so that its sender repeats it. A refusal could not be recorded. */
  private hasRoomToRead(bytes: number): boolean {
    const { server } = this;
    const { maxValues, maxHeldBytes } = server.limits;
    if (server.heldBytes < maxHeldBytes >> 3) return true;
    return server.makeRoom(Math.min(bytes * 3 + Math.min(bytes >> 2, maxValues) * VALUE_BYTES, maxHeldBytes >> 1));
  }

  private answerOther(datagram: Datagram, message: Message): unknown {
    const { path, code, refusal, type } = message;
    const isLinks = path === "/.well-known/core";
    if (refusal) return type === CONFIRMABLE && this.answer(datagram, message, refusal);
    if (!isLinks || code !== GET)
      return this.answer(datagram, message, isLinks || path === "/mcp" ? METHOD_NOT_ALLOWED : NOT_FOUND);
    return this.answer(
      datagram,
      message,
      CONTENT,
      optionOf(CONTENT_FORMAT, LINK_FORMAT),
      new Uint8Array(encodeText(LINKS)),
    );
  }

  private refuseSize(datagram: Datagram, message: Message): unknown {
    return this.answer(datagram, message, TOO_LARGE, optionOf(SIZE1, this.server.limits.maxBodyBytes));
  }

  private takeReceipt(peer: Peer, { type, id }: Message): void {
    const exchange = this.exchanges.find(({ client, unconfirmedId }) => client === peer && unconfirmedId === id);
    return type === RESET ? exchange?.abandon() : exchange?.confirm();
  }

  /** Deals with a request that has come before, or that renews or ends an observation, and says whether it was one. */
  private takeRepeat(peer: Peer, message: Message): boolean {
    const { id, token, observe } = message;
    let reply: Uint8Array | undefined = peer.replyId === id && peer.reply ? new Uint8Array(peer.reply) : undefined;
    if (!reply && peer.open > 0) {
      const own = this.exchanges.filter(({ client }) => client === peer);
      const observed = own.find((other) => !other.replyOnly && sameBytes(other.token, token));
      if (observe === DEREGISTER) observed?.abandon();
      reply = own.find(({ replyId }) => replyId === id)?.reply;
      const renews = observed !== undefined && observe === 0 && message.block2 < 16;
      if (renews || own.some((other) => other.id === id)) reply ??= encode(ACKNOWLEDGEMENT, EMPTY, id);
    }
    if (!reply) return false;
    // With another token it is no repeat. Someone is guessing ids, or the ledger will refuse it.
    if (reply[1] !== EMPTY && !sameBytes(reply.subarray(4, 4 + (reply[0] & 15)), token)) return false;
    if (message.type === CONFIRMABLE) this.write(reply, peer);
    return true;
  }

  /** Some clients ask for each block under a new token. Then the offset has to tell which reply they mean. */
  private takeBlockRequest(datagram: Datagram, peer: Peer | undefined, message: Message): unknown {
    const own = this.exchanges.filter(({ client }) => client === peer);
    const named = own.find(({ token }) => sameBytes(token, message.token));
    const found = (named ? [named] : own.filter(({ keepsToken }) => !keepsToken)).filter((other) =>
      other.awaits(message),
    );
    if (found.length !== 1) return this.answer(datagram, message, INCOMPLETE);
    found[0].keepsToken ??= named !== undefined;
    return found[0].continueWith(message);
  }

  private takeUpload(datagram: Datagram, message: Message): unknown {
    const { server } = this;
    server.service(Shedding);
    const upload = (this.uploads ??= new Uploads(server)).take(datagram, message, Time.ticks);
    if (upload === TOO_LARGE) return this.refuseSize(datagram, message);
    if (typeof upload === "number") {
      return this.answer(datagram, message, upload, upload === CONTINUE ? optionOf(BLOCK1, message.block1) : undefined);
    }
    const { body, firstId } = upload;
    // The upload is gone either way, so a repeat of its last block cannot run it.
    if (!this.hasRoomToRead(body.length)) return this.answer(datagram, message, UNAVAILABLE);
    const exchange = (this.current = new Exchange(server, this, datagram, message));
    exchange.firstId = firstId;
    return receive(exchange, body.buffer as ArrayBuffer, 0, body.length);
  }
}
