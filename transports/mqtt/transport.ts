import type { Channel } from "../../src/channel";
import { receive, refuse } from "../../src/dispatch";
import { outOfRoom, quote, tooLarge } from "../../src/errors";
import type { Server } from "../../src/server";
import { OWNER } from "../../src/token";
import { isLoopback } from "../loopback";
import { OutboundTransport } from "../outbound";
import { truncatedRequest } from "../stdio/line-reader";
import { parseBrokerUrl } from "./address";
import { Connection } from "./connection";
import { reasonFor, type Body } from "./decode";
import {
  connectPacket,
  DISCONNECT,
  KEEP_ALIVE_PING,
  packet,
  subscribePacket,
  textField,
  type Greeting,
} from "./encode";
import { Exchange, RepeatableExchange } from "./exchange";
import type { MqttOptions } from "./options";
import { Peer } from "./peer";
import { Peers } from "./peers";
import type { PacketReader } from "./reader";
import { LEAST_SIZE, Repeat } from "./repeat";

const FIRST_SUBSCRIPTION = 1;
/** It is held for as long as its call. */
const MAX_CORRELATION_BYTES = 256;

/** The caller of this name, if there is one. A reply topic with its name is its own. */
function callerNamed({ app }: Server, name: string): string | undefined {
  return name === OWNER || app.extensions.some(({ agents }) => agents?.includes(name)) ? name : undefined;
}

/** What a binding says when it connects. */
export interface Presence extends Omit<Greeting, "keepAliveSeconds"> {
  /** The first is where clients send. */
  readonly filters: readonly string[];
  /** What is retained on the will's topic while the device is there. */
  readonly online: string;
}

/** Keeps a connection to the broker, and hands requests to the core. A subclass says which topics they use. */
export abstract class MqttTransport extends OutboundTransport<Connection> {
  declare readonly options: MqttOptions;
  /** Set if the broker's access rules stand in for the token. */
  declare readonly trusted: boolean;
  declare readonly peers: Peers;
  /** The largest message that goes in one packet, and whether a larger one may go in several. */
  declare wholeBytes: number;
  declare splits: boolean;
  /** The name of the User Property that the binding reads. */
  declare userProperty: string | undefined;
  /** The properties of everything that is published, in place of Correlation Data. */
  declare protected properties: Uint8Array | undefined;
  declare private pingMs: number;

  constructor(options: MqttOptions) {
    super();
    this.options = options;
    this.trusted = options.trustBrokerAccessRules === true;
    this.peers = new Peers();
    this.userProperty = this.properties = undefined;
  }

  get secret(): string | undefined {
    return this.options.password;
  }

  /** Settles the topics. Throws if the server's name cannot be part of one. */
  protected abstract prepare(path: string): void;
  protected abstract presence(): Presence;
  /** The client that a message is from, or undefined if it is not to be run. */
  protected abstract route(topic: string, body: Body): Peer | undefined;
  onSessionBegun?(peer: Peer): void;
  onSessionEnded?(peer: Peer): void;

  open(server: Server): void {
    const { url, tls, keepAliveSeconds = 1 } = this.options;
    const { secure, host, path } = parseBrokerUrl(url);
    if (secure !== (tls !== undefined)) throw new Error('mqtts:// goes with the option `tls`, from "mcp-xs/mqtt-tls".');
    if (!(keepAliveSeconds > 0 && keepAliveSeconds === (keepAliveSeconds & 0xffff))) {
      throw new Error("keepAliveSeconds must be a whole number from 1 to 65535.");
    }
    if (server.localOnly && !this.trusted && !isLoopback(host)) {
      throw new Error("MQTT needs a token unless the broker is on loopback. Give one, or set trustBrokerAccessRules.");
    }
    this.server = server;
    this.prepare(path);
    this.begin();
  }

  override poll(now: number): number {
    if (this.connection) this.connection.repeat = undefined;
    this.peers.forgetLast();
    return super.poll(now);
  }

  send(channel: Channel, text: string, more: boolean): boolean {
    return (channel as Exchange).carrier.send(channel as Exchange, text, more);
  }

  onRefused(code: number): void {
    const lacksVersion = (code === 1 || code === 0x84) && this.connection!.v5 && this.options.version === undefined;
    if (!lacksVersion) return this.lose(`it refused the connection: ${reasonFor(code)}`);
    this.drop();
    this.connect(false);
  }

  onAccepted(answer: Body): void {
    const connection = this.connection!;
    this.pingMs = (answer.keepAliveSeconds || this.keepAliveSeconds) * 500;
    connection.transmit(subscribePacket(connection.v5, FIRST_SUBSCRIPTION, this.presence().filters));
  }

  onSubscribed(id: number, granted: boolean): void {
    if (id !== FIRST_SUBSCRIPTION || this.state !== "connecting") return;
    const { filters, online } = this.presence();
    if (!granted) return this.lose(`it does not let the device subscribe to ${filters.join(" and ")}`);
    this.announce(online);
    this.enter("online", this.pingMs);
    this.options.onOnline?.(filters[0]);
  }

  deliver(topic: string, body: Body, repeatable: boolean, reader: PacketReader): void {
    const correlation = body.correlation;
    if (correlation && correlation.length > MAX_CORRELATION_BYTES + 3) {
      return this.ignore(topic, `its Correlation Data is over ${MAX_CORRELATION_BYTES} bytes`);
    }
    const last = this.peers.last;
    const peer = this.route(topic, body);
    if (peer === undefined) return;
    const connection = this.connection!;
    if (peer !== last) this.server.pollIn(this.server.limits.stallMs);
    else if (!repeatable && this.properties === undefined && connection.quiet && reader.size >= LEAST_SIZE) {
      connection.repeat = Repeat.of(connection, peer, body.bytes.subarray(reader.start, body.at), correlation);
    }
    const properties = this.properties ?? correlation;
    const exchange = repeatable ? new RepeatableExchange(peer, properties) : new Exchange(peer, properties);
    const { buffer, at, end } = body;
    const { maxBodyBytes } = this.server.limits;
    const tail = reader.tail;
    if (tail === undefined && end - at <= maxBodyBytes) return receive(exchange, buffer, at, end);
    const over = reader.size - (at - reader.start) > maxBodyBytes;
    refuse(truncatedRequest(exchange, buffer, at, end, tail), over ? tooLarge(maxBodyBytes) : outOfRoom());
  }

  ignore(topic: string, reason: string): undefined {
    this.server.log?.(`A message on ${quote(topic)} was not run: ${reason}`);
  }

  /** A client that is heard from for the first time, or after it was forgotten. Its level of the topic is at `idAt`. */
  protected meet(topic: string, idAt: number): Peer {
    const { server } = this;
    const peer = (this.peers.last = new Peer(server, this, topic));
    if (server.agents && !this.trusted) peer.caller = callerNamed(server, topic.slice(idAt).split("/", 1)[0]);
    return peer;
  }

  protected override drop(): void {
    super.drop();
    for (const peer of this.peers.all()) {
      peer.abort();
      this.peers.review(peer);
    }
  }

  private get keepAliveSeconds(): number {
    return this.options.keepAliveSeconds ?? 30;
  }

  private announce(text: string): void {
    this.connection!.publish(textField(this.presence().willTopic), this.properties ?? null, text, Infinity, true);
  }

  protected connect(v5 = this.options.version !== "3.1.1"): void {
    const { url, username, password, tls } = this.options;
    const greeting = { ...this.presence(), username, password, keepAliveSeconds: this.keepAliveSeconds };
    const { host, port } = parseBrokerUrl(url);
    this.dial(new Connection(this.server, this, v5, connectPacket(v5, greeting)), host, port, tls);
  }

  protected beat(): void {
    const connection = this.connection!;
    if (!connection.heard) return this.lose("it does not answer");
    connection.heard = false;
    connection.transmit(packet(KEEP_ALIVE_PING));
    this.enter("online", this.pingMs);
  }

  protected sayGoodbye(): void {
    for (const peer of this.peers.all()) this.peers.dismiss(peer);
    if (!this.connection?.accepted) return;
    // A proper goodbye makes the broker discard the will.
    this.announce(this.presence().will);
    this.connection.transmit(packet(DISCONNECT));
  }
}
