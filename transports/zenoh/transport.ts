import type { Channel } from "../../src/channel";
import { receive, refuse } from "../../src/dispatch";
import { encodeText } from "../../src/engine";
import { invalidRequest, outOfRoom, quote, tooLarge } from "../../src/errors";
import type { Server } from "../../src/server";
import { randomHex } from "../../src/session";
import { elapsed } from "../../src/transport";
import { isLoopback } from "../loopback";
import { OutboundTransport } from "../outbound";
import { truncatedRequest } from "../stdio/line-reader";
import { checkPrefix, DEFAULT_PREFIX, isChunk, parseEndpoint } from "./address";
import { Connection } from "./connection";
import { Exchange, type Parameters } from "./exchange";
import { Feed } from "./feed";
import type { Outlet } from "./outlet";
import type { Reader } from "./reader";
import { Repeat } from "./repeat";
import { BEATS_IN_LEASE } from "./session";
import { KEY, QUERYABLE, TOKEN } from "./wire";
import { declaration } from "./writer";

export interface ZenohOptions {
  /** The router's, such as "tcp/router.local:7447". */
  readonly endpoint: string;
  /** What the device's keys begin with. The default is "mcp". */
  readonly prefix?: string;
  /** The router takes the device for gone after this long without a sign of life. The default is 10. */
  readonly leaseSeconds?: number;
  /** The device is a queryable at `key`. */
  onOnline?(key: string): void;
  /** A session has failed or ended, and another will be tried. */
  onOffline?(reason: string): void;
}

/** The number under which the device declares its key, and by which the router names it in a query. */
const REQUEST_KEY = 1;
/** What an exchange that waits takes, and a feed with its listener. */
const EXCHANGE_BYTES = 448;
const FEED_BYTES = 1024;

/** Keeps a session with the router, and hands its queries to the core. */
export class ZenohTransport extends OutboundTransport<Connection> {
  declare readonly options: ZenohOptions;
  declare lastParameters: Parameters | undefined;
  /** Those that outlast the handling of their query. */
  declare private exchanges: Exchange[] | undefined;
  /** The one that was heard from longest ago is first. */
  declare private feeds: Feed[] | undefined;
  declare private silentMs: number;

  constructor(options: ZenohOptions) {
    super();
    this.options = options;
  }

  open(server: Server): void {
    const { endpoint, prefix = DEFAULT_PREFIX, leaseSeconds = 1 } = this.options;
    const { host } = parseEndpoint(endpoint);
    checkPrefix(prefix);
    if (!isChunk(server.name)) {
      throw new Error(
        `The name ${quote(server.name)} cannot be in a key. Use printable ASCII without /, *, $, ?, # and ;.`,
      );
    }
    if (!(leaseSeconds > 0 && leaseSeconds === (leaseSeconds & 0xffff)))
      throw new Error("leaseSeconds must be a whole number from 1 to 65535.");
    if (server.localOnly && !isLoopback(host)) throw new Error("Zenoh needs a token unless the router is on loopback.");
    this.server = server;
    this.begin();
  }

  override poll(now: number): number {
    if (this.connection) this.connection.repeat = undefined;
    let next = super.poll(now);
    for (const exchange of [...(this.exchanges ?? [])]) {
      const left = elapsed(now, exchange.due!);
      if (left > 0) next = Math.min(next, left);
      else exchange.expire();
    }
    return next;
  }

  send(channel: Channel, text: string, more: boolean, status: number): boolean {
    return (channel as Outlet).take(text, more, status);
  }

  onOpen(): void {
    const connection = this.connection!;
    const { zenoh } = connection;
    connection.boot = randomHex(8);
    zenoh.send(declaration(KEY, REQUEST_KEY, 0, this.keyOf("req")));
    // It is not declared complete, or a session from before a reboot could get all the queries until its lease ends.
    zenoh.send(declaration(QUERYABLE, 1, REQUEST_KEY));
    zenoh.send(declaration(TOKEN, 2, 0, this.keyOf(`alive/${connection.boot}`)));
    this.silentMs = 0;
    this.enter("online", this.leaseMs / BEATS_IN_LEASE);
    this.options.onOnline?.(`${this.root}/req`);
  }

  serve(connection: Connection, query: Reader): void {
    const server = this.server;
    const exchange = new Exchange(server, this, connection, query);
    const start = query.payloadStart;
    const end = query.payloadEnd;
    const isPlain = query.parameters === undefined && !query.unknown && end <= query.end && start < end;
    const { lastParameters } = this;
    if (!(isPlain && end - start <= server.limits.maxBodyBytes) && !this.vet(exchange, query))
      return this.keep(exchange);
    receive(exchange, query.bytes.buffer as ArrayBuffer, start, end);
    if (exchange.open) return this.keep(exchange);
    const isFamiliar = isPlain || (lastParameters === this.lastParameters && lastParameters?.session === undefined);
    if (isFamiliar && connection.quiet) connection.repeat = Repeat.of(connection, exchange, query);
  }

  /** For an exchange whose query has been handled. */
  keep(exchange: Exchange): void {
    if (!exchange.open) return;
    (this.exchanges ??= []).push(exchange);
    this.server.hold(EXCHANGE_BYTES);
    exchange.linger();
  }

  release(exchange: Exchange): void {
    const at = this.exchanges?.indexOf(exchange) ?? -1;
    if (at < 0) return;
    this.exchanges!.splice(at, 1);
    if (this.exchanges!.length === 0) this.exchanges = undefined;
    this.server.hold(-EXCHANGE_BYTES);
  }

  keyOf(suffix: string): Uint8Array {
    return new Uint8Array(encodeText(`${this.root}/${suffix}`));
  }

  /** Has an older client's notifications published. Any of its queries does this, so they go on after a reboot. */
  feed(client: string, session: string, caller: string): void {
    const { server } = this;
    if (!server.app.Changes) return;
    const feeds = (this.feeds ??= []);
    const at = feeds.findIndex((feed) => feed.client === client && feed.caller === caller);
    if (feeds[at]?.session === session) return void feeds.push(...feeds.splice(at, 1));
    if (at >= 0 || feeds.length >= server.limits.maxStreams) this.endFeed(Math.max(at, 0));
    const feed = new Feed(server, this, client, session, caller);
    feeds.push(feed);
    server.hold(FEED_BYTES);
    server.changes().attach(feed);
  }

  protected connect(): void {
    const { host, port } = parseEndpoint(this.options.endpoint);
    this.dial(new Connection(this.server, this, this.leaseMs), host, port);
  }

  protected beat(): void {
    const connection = this.connection!;
    const beatMs = this.leaseMs / BEATS_IN_LEASE;
    if (connection.heard) this.onSettled();
    this.silentMs = connection.heard ? 0 : this.silentMs + beatMs;
    if (this.silentMs >= connection.zenoh.routerLeaseMs!) return this.lose("it does not answer");
    connection.heard = false;
    if (connection.flushed) connection.zenoh.keepAlive();
    this.enter("online", beatMs);
  }

  protected sayGoodbye(): void {
    for (const exchange of [...(this.exchanges ?? [])]) exchange.expire();
    while (this.feeds?.length) this.endFeed(0);
    if (this.connection?.accepted) this.connection.zenoh.close();
  }

  protected override drop(): void {
    super.drop();
    for (const exchange of [...(this.exchanges ?? [])]) exchange.expire();
    for (const feed of this.feeds ?? []) feed.reset();
  }

  private get root(): string {
    return `${this.options.prefix ?? DEFAULT_PREFIX}/${this.server.name}`;
  }

  private get leaseMs(): number {
    return (this.options.leaseSeconds ?? 10) * 1000;
  }

  /** Returns whether a query that is out of the ordinary may run. Otherwise it has been ended. */
  private vet(
    exchange: Exchange,
    { bytes, end, tail, parameters, unknown, payloadStart, payloadEnd }: Reader,
  ): boolean {
    const buffer = bytes.buffer as ArrayBuffer;
    const { maxBodyBytes } = this.server.limits;
    try {
      if (parameters !== undefined && !exchange.readParameters(buffer, parameters)) {
        exchange.expire();
        return false;
      }
      if (unknown) throw invalidRequest("the query needs an extension of Zenoh that the device lacks");
      if (payloadEnd - payloadStart > maxBodyBytes) throw tooLarge(maxBodyBytes);
      if (tail !== undefined && !(payloadStart < payloadEnd && payloadEnd <= end)) throw outOfRoom();
      if (payloadStart === payloadEnd) throw invalidRequest("the query needs a JSON-RPC message as its payload");
      return true;
    } catch (thrown) {
      refuse(truncatedRequest(exchange, buffer, Math.min(payloadStart, end), Math.min(payloadEnd, end), tail), thrown);
      return false;
    }
  }

  private endFeed(at: number): void {
    const [feed] = this.feeds!.splice(at, 1);
    feed.hangUp();
    this.server.hold(-FEED_BYTES);
  }
}
