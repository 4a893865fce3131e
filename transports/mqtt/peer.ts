import { Channel } from "../../src/channel";
import type { Server } from "../../src/server";
import { LISTEN_MS } from "../outbound";
import { awaitTurn } from "../turns";
import type { Connection } from "./connection";
import { PublishDraft } from "./draft";
import { textField } from "./encode";
import type { Exchange } from "./exchange";
import { Replays } from "./replays";
import type { MqttTransport } from "./transport";

/** The least that a packet is taken to hold, whatever the broker says. */
const LEAST_PAYLOAD_BYTES = 16;

/** A client, known by its reply topic. Its messages go out one after another. */
export class Peer extends Channel {
  declare readonly transport: MqttTransport;
  declare readonly topic: string;
  /** The topic as it is written in a packet. */
  declare readonly field: Uint8Array;
  /** A digest of that, once a request at QoS 1 has needed it. */
  declare tag: string | undefined;
  /** How many of its exchanges have not ended. */
  declare open: number;
  /** Set while it is among the transport's peers. */
  declare listed: boolean;
  declare draft: PublishDraft | undefined;
  /** The exchanges whose messages wait. The first may have begun. */
  declare private turns: Channel[] | undefined;
  /** Set while parts of the draft wait for the socket. */
  declare private backlog: [most: number, last: boolean] | undefined;

  constructor(server: Server, transport: MqttTransport, topic: string) {
    super(server, transport);
    this.topic = topic;
    this.field = textField(topic);
    this.open = 0;
    this.listed = false;
    this.caller = undefined;
    this.draft = undefined;
    this.shared = true;
    this.listenMs = LISTEN_MS;
    // The rest of a packet is left for what surrounds the entries.
    this.pageBytes = (transport.wholeBytes * 3) >> 2;
  }

  /** `initialize` has given the client a session, in place of any that it had. */
  begin(session: string, caller: string | undefined): void {
    const { server, transport } = this;
    const before = this.session;
    this.session = session;
    this.caller = caller;
    // From a job of its own, since cancelling its calls on top of this reply would overflow the stack.
    if (before !== undefined) Promise.resolve().then(() => server.endSession(before));
    server.started(Replays)?.forgetClient(this);
    transport.peers.review(this);
    if (before === undefined) transport.onSessionBegun?.(this);
  }

  /** As a transport's `send`. */
  send(exchange: Exchange, text: string, more: boolean): boolean {
    const transport = this.transport;
    const connection = transport.connection;
    if (connection === undefined || !connection.accepted) {
      if (more) exchange.abort();
      return true;
    }
    const properties = exchange.properties;
    const most =
      connection.maxPacketBytes === Infinity ? transport.wholeBytes : this.payloadBytes(connection, properties);
    const whole = more || this.draft !== undefined ? undefined : connection.publish(this.field, properties, text, most);
    return (whole ?? this.sendPiece(connection, exchange, text, more, most)) || this.stall(exchange);
  }

  /** The socket is full. The exchange that filled it goes on first. */
  stall(exchange: Channel): false {
    if (!(this.turns ??= []).includes(exchange)) this.turns.unshift(exchange);
    this.wait(this.transport.connection!);
    return false;
  }

  /** Makes an exchange's messages wait behind the others'. */
  queue(exchange: Exchange): void {
    if (this.gone) return exchange.hangUp();
    exchange.blocked = true;
    if (!(this.turns ??= []).includes(exchange)) this.turns.push(exchange);
    if (!this.blocked) this.wait(this.transport.connection!);
  }

  override resume(): void {
    const { backlog } = this;
    if (backlog && !this.sendParts(this.draft!, backlog[0], backlog[1])) return this.wait(this.transport.connection!);
    super.resume();
    for (let turns; (turns = this.turns) !== undefined && !this.blocked;) {
      const exchange = turns[0];
      exchange.resume();
      if (!exchange.blocked) turns.shift();
      if (turns.length === 0) this.turns = undefined;
    }
    if (this.listed) this.transport.peers.review(this);
  }

  abandonDraft(exchange: Exchange): void {
    if (this.draft?.split) this.transport.connection?.publish(this.field, exchange.properties, "!", 1);
    this.draft = this.backlog = undefined;
  }

  /** Cancels its calls, and drops what it has yet to be sent. Its session lives on. */
  abort(): void {
    const turns = this.turns ?? [];
    this.turns = this.draft = this.backlog = undefined;
    this.blocked = this.gone;
    for (const exchange of turns) {
      exchange.hangUp();
      // An older client's notifications go on using it.
      exchange.gone = exchange.blocked = false;
    }
    this.server.calls?.hangUp(this);
  }

  private wait(connection: Connection): void {
    this.blocked = true;
    connection.repeat = undefined;
    awaitTurn(connection, this);
    if (!this.listed) this.transport.peers.review(this);
  }

  private payloadBytes(connection: Connection, properties: Uint8Array | null): number {
    const room = connection.maxPacketBytes - this.field.length - (properties?.length ?? 0) - 8;
    return Math.max(LEAST_PAYLOAD_BYTES, Math.min(this.transport.wholeBytes, room));
  }

  private sendParts(draft: PublishDraft, most: number, last: boolean): boolean {
    const taken = draft.sendParts(most, last);
    this.backlog = draft.pieces.length === 0 ? undefined : [most, last];
    this.draft = last && this.backlog === undefined ? undefined : draft;
    return taken;
  }

  private sendPiece(connection: Connection, exchange: Exchange, text: string, more: boolean, most: number): boolean {
    const draft = (this.draft ??= new PublishDraft(connection, this.field, exchange.properties));
    draft.add(text);
    if (!more) this.draft = undefined;
    if (!draft.split && draft.size <= most) return more || draft.sendWhole();
    if (this.transport.splits) return this.sendParts(draft, most, !more);
    const refusal = draft.refusal(`The reply is over ${most} bytes, which is all that one packet can hold`);
    const taken = refusal === undefined || connection.publish(this.field, exchange.properties, refusal, most) !== false;
    if (more) exchange.abort();
    return taken && !exchange.blocked;
  }
}
