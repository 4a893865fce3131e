// What the transports that connect to a broker or a router have in common.
import TCP from "embedded:io/socket/tcp";
import resolve from "embedded:x-mcp-xs/resolve";
import Time from "time";
import { Backoff } from "../src/backoff";
import type { Channel } from "../src/channel";
import { describe } from "../src/errors";
import type { Server } from "../src/server";
import { elapsed, type Transport } from "../src/transport";
import type { ByteStream } from "./stream-channel";

/** Where to connect, and the callbacks of an ECMA-419 socket, whose `this` is what `Dial` returned. */
export interface SocketOptions {
  readonly host: string;
  readonly address: string;
  readonly port: number;
  readonly nodelay: boolean;
  onReadable(count: number): void;
  onWritable(count: number): void;
  onError(reason?: string): void;
}

/** Opens a connection. */
export type Dial = (options: SocketOptions) => ByteStream;

export interface Outbound {
  stream: ByteStream;
  readonly transport: { lose(reason: string): void };
  /** Set once the other end has accepted the connection. */
  readonly accepted: boolean;
  /** Set when a write has failed. */
  readonly failed: boolean;
  onReadable(count: number): void;
  onWritable(count: number): void;
  /** Handles what has arrived. */
  advance(): void;
  abort(): void;
}

/** The other end does not say when a client has gone, so a listen ends after this long and a live client listens again. */
export const LISTEN_MS = 300_000;

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 30_000;
/** For the name, the socket, a board's slow TLS handshake and the other end's two answers. */
const CONNECT_MS = 20_000;

// The callbacks are shared and find their owner on the socket, which saves three closures.
function onReadable(this: unknown, count: number): void {
  return (this as { owner: Outbound }).owner.onReadable(count);
}

function onWritable(this: unknown, count: number): void {
  return (this as { owner: Outbound }).owner.onWritable(count);
}

function onError(this: unknown, reason?: string): void {
  const { transport, accepted } = (this as { owner: Outbound }).owner;
  transport.lose(reason ?? (accepted ? "the connection was lost" : "it cannot be reached"));
}

/** Keeps one connection, and makes another after a growing pause whenever it fails. */
export abstract class OutboundTransport<Connection extends Outbound> implements Transport {
  abstract readonly options: { onOffline?(reason: string): void };
  declare connection: Connection | undefined;
  declare protected server: Server;
  declare protected state: "closed" | "resting" | "connecting" | "online";
  declare private readonly backoff: Backoff;
  /** When the rest, the attempt or the pause between two signs of life is over. */
  declare private due: number;

  constructor() {
    this.connection = undefined;
    this.state = "closed";
    this.backoff = new Backoff(FIRST_RETRY_MS, LONGEST_RETRY_MS);
  }

  abstract open(server: Server): void;
  abstract send(channel: Channel, text: string, more: boolean, status: number): boolean;
  /** Makes a connection, and gives it to `dial`. */
  protected abstract connect(): void;
  /** Shows the other end a sign of life and enters "online" again, or loses the connection if it has been silent. */
  protected abstract beat(): void;
  protected abstract sayGoodbye(): void;

  get connectionCount(): number {
    return this.connection?.accepted ? 1 : 0;
  }

  poll(now: number): number {
    const { connection, state } = this;
    if (state === "closed") return Infinity;
    if (connection?.failed) this.lose("the connection was lost");
    else if (elapsed(now, this.due) > 0) connection?.advance();
    else if (state === "resting") this.connect();
    else if (state === "connecting") this.lose("it does not answer");
    else this.beat();
    return this.state === "closed" ? Infinity : elapsed(now, this.due);
  }

  close(): void {
    if (this.state === "closed") return;
    this.server.ownSockets!--;
    this.sayGoodbye();
    this.state = "closed";
    this.drop();
  }

  /** Ends the connection, and tries again after a pause. */
  lose(reason: string): void {
    if (this.state === "closed") return;
    this.enter("resting", this.backoff.next());
    this.drop();
    this.options.onOffline?.(reason);
  }

  /** The connection has lasted until a sign of life. Two devices that push each other out never get this far. */
  onSettled(): void {
    this.backoff.reset();
  }

  /** For `open`, once it has set `server` and found nothing wrong. */
  protected begin(): void {
    this.server.ownSockets = (this.server.ownSockets ?? 0) + 1;
    this.enter("resting", 0);
  }

  protected enter(state: OutboundTransport<Connection>["state"], ms: number): void {
    this.state = state;
    this.due = (Time.ticks + ms) | 0;
    this.server.pollIn(ms);
  }

  protected dial(connection: Connection, host: string, port: number, secure?: Dial): void {
    this.connection = connection;
    this.enter("connecting", CONNECT_MS);
    resolve(host, (address) => {
      if (this.connection !== connection) return;
      if (address === undefined) return this.lose("its name was not found");
      try {
        const options = { host, address, port, nodelay: true, onReadable, onWritable, onError };
        connection.stream = Object.assign(secure?.(options) ?? new TCP(options), { owner: connection });
      } catch (thrown) {
        this.lose(describe(thrown));
      }
    });
  }

  protected drop(): void {
    const { connection } = this;
    this.connection = undefined;
    if (connection?.stream) connection.abort();
  }
}
