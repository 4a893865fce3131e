// One session with a Zenoh router, shared by all the devices that are present there.
import { randomBytes } from "node:crypto";
import { Backoff } from "../../src/backoff";
import { ABANDONED } from "../../transports/parts";
import { checkPrefix, isChunk, parseEndpoint } from "../../transports/zenoh/address";
import type { Reader } from "../../transports/zenoh/reader";
import * as wire from "../../transports/zenoh/wire";
import { declaration, interestInTokens, query } from "../../transports/zenoh/writer";
import { UserError } from "../errors";
import { Broker, type BrokerOptions } from "./broker";
import { ZenohConnection } from "./zenoh-connection";
import { type Querier, type Replies, ZenohDeviceTransport } from "./zenoh-transport";

/** A caller has its own time-out, which progress renews, and a query's cannot be renewed. */
const QUERY_MS = 24 * 3600_000;
const MAX_TOKENS = 100_000;

export class ZenohRouter extends Broker implements Querier {
  readonly surveyed: Promise<void>;
  readonly client = `gateway-${randomBytes(6).toString("hex")}`;
  readonly transports = new Map<string, ZenohDeviceTransport>();
  private connection!: ZenohConnection;
  private onSurveyed!: () => void;
  private readonly backoff = new Backoff(250, 5000);
  private retry?: NodeJS.Timeout;
  private isClosed = false;
  private readonly queries = new Map<number, Replies>();
  private lastQuery = 0;
  /** The keys of the liveliness tokens, by the router's numbers for them. */
  private readonly tokens = new Map<number, string>();

  constructor(
    private readonly url: URL,
    options: BrokerOptions,
  ) {
    super(url, options);
    this.surveyed = new Promise((resolve) => (this.onSurveyed = resolve));
    try {
      checkPrefix(this.prefix);
      this.connect();
    } catch (error) {
      throw new UserError((error as Error).message);
    }
  }

  transportTo(server: string): ZenohDeviceTransport {
    return new ZenohDeviceTransport(this, server, this.options.maxMessageBytes);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.retry);
    this.connection.close();
  }

  bootsOf(server: string): string[] {
    return [...this.tokens.values()].flatMap((key) => {
      const [name, , boot] = this.chunksOf(key);
      return name === server ? boot : [];
    });
  }

  query(server: string, parameters: string, payload: Buffer, replies: Replies): void {
    if (!this.connection.isOpen) throw new Error("the router is not connected");
    const id = (this.lastQuery = (this.lastQuery + 1) >>> 0);
    const key = Buffer.from(`${this.prefix}/${server}/req`);
    this.queries.set(id, replies);
    const head = query(id, key, Buffer.from(parameters), QUERY_MS, payload.length);
    this.connection.session.send(head, [payload], payload.length);
  }

  private connect(): void {
    this.connection = new ZenohConnection(parseEndpoint(this.url.host), this.options.maxMessageBytes, {
      onOpen: () => this.declare(),
      onMessage: (message, key) => this.route(message, key),
      onEnd: (reason) => this.lose(reason),
    });
  }

  private declare(): void {
    const { session } = this.connection;
    session.send(declaration(wire.SUBSCRIBER, 1, 0, Buffer.from(`${this.prefix}/*/events/${this.client}/**`)));
    session.send(interestInTokens(2, Buffer.from(`${this.prefix}/*/alive/*`)));
  }

  private lose(reason: string): void {
    this.onSurveyed();
    if (this.isClosed) return;
    this.complain(reason);
    this.tokens.clear();
    this.markAllOffline("the router was lost");
    for (const replies of this.queries.values()) replies.onEnd("the router was lost");
    this.queries.clear();
    this.retry = setTimeout(() => this.connect(), this.backoff.next());
  }

  private route(message: Reader, key: string): void {
    const { kind, body, id, bytes, attachment } = message;
    if (kind === wire.DECLARE) return this.noteDeclaration(body, id, key);
    // Only its start was kept, which could pass for a part of a message.
    const isCut = message.tail !== undefined;
    const payload = Buffer.from(isCut ? [ABANDONED] : bytes.subarray(message.payloadStart, message.payloadEnd));
    if (kind === wire.PUSH) return this.transports.get(this.chunksOf(key)[0])?.receiveEvent(key, payload);
    const replies = kind === wire.RESPONSE || kind === wire.RESPONSE_FINAL ? this.queries.get(id) : undefined;
    if (kind === wire.RESPONSE && body === wire.PUT && !isCut) {
      return replies?.onReply(payload, attachment && Buffer.from(bytes.subarray(...attachment)).toString());
    }
    if (!replies) return;
    this.queries.delete(id);
    if (isCut) return replies.onEnd(`the reply is larger than ${this.options.maxMessageBytes} bytes`);
    replies.onEnd(kind === wire.RESPONSE ? payload.toString("utf8", 0, 200) : "the query ended without a reply");
  }

  private noteDeclaration(body: number, id: number, key: string): void {
    if (body === wire.NO_MORE_DECLARATIONS) {
      this.lastTrouble = undefined;
      this.backoff.reset();
      return this.onSurveyed();
    }
    if (body !== wire.TOKEN && body !== wire.TOKEN + 1) return;
    const [server, level, boot] = this.chunksOf(key || (this.tokens.get(id) ?? ""));
    if (level !== "alive" || !isChunk(server) || !isChunk(boot ?? "")) return;
    if (body === wire.TOKEN) {
      if (this.tokens.size >= MAX_TOKENS) throw new Error("it declares too many tokens");
      this.tokens.set(id, key);
      return this.markOnline(server, boot);
    }
    this.tokens.delete(id);
    // After a reboot a device has two tokens until the old lease ends, and they are listed in any order.
    const [other] = this.bootsOf(server);
    if (other === undefined) return this.markOffline(server, "it has left the router");
    const inUse = this.transports.get(server)?.boot ?? this.boots.get(server);
    if (inUse !== boot) return;
    this.markOffline(server, "it has left the router");
    this.markOnline(server, other);
  }

  private chunksOf(key: string): string[] {
    return key.slice(this.prefix.length + 1).split("/", 3);
  }
}
