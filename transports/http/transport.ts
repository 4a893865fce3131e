import Listener from "embedded:io/socket/listener";
import TCP from "embedded:io/socket/tcp";
import type { Channel } from "../../src/channel";
import type { Server } from "../../src/server";
import { elapsed, type Transport } from "../../src/transport";
import { isLoopback } from "../loopback";
import { Connection } from "./connection";
import type { RepeatedHead } from "./repeated-head";
import type { Routes } from "./routes";

export interface HttpOptions {
  /** The default is 80. With 0 the platform picks one. */
  readonly port?: number;
  /** The address to listen on. The default is all of them, and then `serve` needs a token. */
  readonly address?: string;
  /** Names by which clients may address the device, besides any IP address, localhost and NAME.local. */
  readonly allowedHosts?: readonly string[];
  /** More paths to serve, such as `sse` from "mcp-xs/sse". */
  readonly routes?: Routes;
  onListening?(port: number): void;
}

// The callbacks are shared and find their owner on the socket, which saves three closures a connection.
type Owned<T, Owner> = T & { owner: Owner };

function onConnect(this: Listener, count: number): void {
  (this as Owned<Listener, HttpTransport>).owner.accept(count);
}

function onReadable(this: TCP, count: number): void {
  const connection = (this as Owned<TCP, Connection>).owner;
  connection.readable = count;
  connection.advance();
}

function onWritable(this: TCP, count: number): void {
  (this as Owned<TCP, Connection>).owner.onWritable(count);
}

function onError(this: TCP): void {
  (this as Owned<TCP, Connection>).owner.abort();
}

/** The listener and its connections, of which there are few: it decides who makes room for whom. */
export class HttpTransport implements Transport {
  declare readonly options: HttpOptions;
  /** Every socket is taken. A board does not see the next client until one is free. */
  declare crowded: boolean;
  /** The last head that was parsed and is likely to come again. */
  declare lastHead: RepeatedHead | undefined;
  declare private server: Server;
  /** The typings leave out `close`. */
  declare private listener: (Listener & { close?(): void }) | undefined;
  declare private connections: Connection[];

  constructor(options: HttpOptions) {
    this.options = options;
    this.crowded = false;
    this.connections = [];
  }

  open(server: Server): void {
    const { port = 80, address, onListening } = this.options;
    if (server.localOnly && !isLoopback(address)) {
      throw new Error("HTTP needs a token unless it listens on loopback alone. Give serve() a `token`.");
    }
    this.server = server;
    const listener = (this.listener = new Listener({ port, ...(address && { address }), onReadable: onConnect }));
    (listener as Owned<Listener, HttpTransport>).owner = this;
    onListening?.(listener.port);
  }

  poll(now: number): number {
    const waitedMs = ({ waiting, began }: Connection): number => (waiting ? elapsed(began, now) : -1);
    for (const connection of [...this.connections].sort((a, b) => waitedMs(b) - waitedMs(a))) connection.poll();
    this.breakDeadlock();
    const { crowded, moving } = this;
    let soonest: Connection | undefined;
    let least = Infinity;
    for (const connection of this.connections) {
      const left = connection.timeLeft(now, crowded, moving);
      if (left >= least) continue;
      soonest = connection;
      least = left;
    }
    if (least > 0) return this.accept() ? 0 : least;
    // Only the most overdue goes, since the socket and memory that it frees may spare the others.
    soonest!.expire();
    return 0;
  }

  send(channel: Channel, text: string, more: boolean, status: number): boolean {
    return (channel as Connection).respond(text, more, status);
  }

  close(): void {
    this.listener?.close!();
    this.listener = undefined;
    for (const connection of [...this.connections]) connection.abort();
  }

  /** Takes the clients that wait, while there is room, and says whether there were any. */
  accept(count = Infinity): boolean {
    const { server, connections, listener } = this;
    const { stallMs, requestMs } = server.limits;
    const maxConnections = server.clientSockets;
    const before = connections.length;
    for (let from; count-- > 0 && connections.length < maxConnections && (from = listener?.read());) this.adopt(from);
    // The device's own connections can take the last socket too.
    if (connections.length === before && (this.crowded || before < maxConnections)) return false;
    this.crowded = connections.length >= maxConnections;
    server.pollIn(this.crowded ? stallMs / 16 : requestMs);
    return true;
  }

  release(connection: Connection): void {
    const connections = this.connections;
    const last = connections.pop()!;
    if (last !== connection) connections[connections.indexOf(connection)] = last;
    // Someone may be waiting in the listener.
    if (this.crowded && this.listener) this.server.pollIn(0);
    this.crowded = false;
  }

  /** Makes the connections parse their next head afresh, which frees the copy that they keep. */
  forgetHeads(except?: Channel): void {
    this.lastHead = undefined;
    for (const connection of this.connections) if (connection !== except) connection.repeated = undefined;
  }

  /** Remembered heads are outside `maxHeldBytes`, so together they stay smaller than one of the largest. */
  mayRemember(bytes: number): boolean {
    const { connections } = this;
    for (let at = connections.length - 1; at >= 0; at--) bytes += connections[at].repeated?.length ?? 0;
    return bytes <= this.server.limits.maxHeaderBytes * 0.75;
  }

  get connectionCount(): number {
    return this.connections.length;
  }

  /** Whether some connection holds memory that it is on its way to freeing. */
  get moving(): boolean {
    return this.connections.some((connection) => connection.moving);
  }

  /** The memory held by connections that cannot go on until they get more. */
  parkedBytes(): number {
    let bytes = 0;
    for (const { waiting, heldBytes = 0 } of this.connections) if (waiting) bytes += heldBytes;
    return bytes;
  }

  /** When only those that wait for memory hold any, none would ever get it, so the newest is refused. */
  private breakDeadlock(): void {
    const { starved, heldBytes } = this.server;
    if (!starved || heldBytes === 0 || heldBytes !== this.parkedBytes()) return;
    const parked = this.connections.filter(({ waiting, heldBytes }) => waiting && heldBytes);
    // One that was polled before the memory came free deserves another try.
    for (const connection of parked) connection.advance();
    if (this.server.heldBytes !== heldBytes || this.parkedBytes() !== heldBytes) return;
    parked.reduce((newest, other) => (elapsed(newest.began, other.began) >= 0 ? other : newest)).expire();
  }

  private adopt(from: TCP): void {
    const { server } = this;
    let socket: TCP;
    let address: string | undefined;
    try {
      // It is read now or never: on a board, asking a socket that has been reset is a crash.
      if (server.localOnly || server.logins) address = from.remoteAddress;
      // A board's listener takes every address, whichever it was given.
      if (server.localOnly && !isLoopback(address)) return from.close();
      socket = new TCP({ from, nodelay: true, onReadable, onWritable, onError });
    } catch {
      // On a board, a reset can come between accepting a socket and taking it over.
      return from.close();
    }
    const connection = ((socket as Owned<TCP, Connection>).owner = new Connection(server, this));
    connection.stream = socket;
    if (server.logins) connection.remoteAddress = address;
    this.connections.push(connection);
  }
}
