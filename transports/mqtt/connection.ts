import { receive } from "../../src/dispatch";
import { encodeOutput, joinBytes } from "../../src/engine";
import { account } from "../../src/held";
import type { Server } from "../../src/server";
import type { Outbound } from "../outbound";
import { StreamChannel } from "../stream-channel";
import { giveTurns, type SharedSocket, type Waiter } from "../turns";
import { Body, CONNACK, DISCONNECTED, PINGRESP, PUBLISH, reasonFor, SUBACK, UNSUBACK } from "./decode";
import { acknowledgement, publishPacket, RETAIN } from "./encode";
import { HEAD_BYTES, PacketReader, type Budget } from "./reader";
import type { Repeat } from "./repeat";
import type { MqttTransport } from "./transport";

const QOS_BITS = 0x06;
const QOS_1 = 0x02;
const NOT_MQTT = "it sent something that is not MQTT";

/** One connection to the broker. It reads packets while the broker takes what it writes. */
export class Connection extends StreamChannel implements Outbound, SharedSocket, Budget {
  declare readonly transport: MqttTransport;
  declare readonly v5: boolean;
  declare accepted: boolean;
  /** Whether the broker has shown a sign of life since this was last cleared. */
  declare heard: boolean;
  declare maxPacketBytes: number;
  declare waiting: Waiter[] | undefined;
  /** Set only while nothing is half read or waits to be written. */
  declare repeat: Repeat | undefined;
  declare private readonly reader: PacketReader;
  declare private view: Uint8Array | undefined;
  declare heldBytes: number;
  /** The CONNECT packet, until the socket is ready for it. */
  declare private greeting: Uint8Array | undefined;

  constructor(server: Server, transport: MqttTransport, v5: boolean, greeting: Uint8Array) {
    super(server, transport);
    this.reader = new PacketReader();
    this.v5 = v5;
    this.greeting = greeting;
    this.accepted = this.heard = false;
    this.maxPacketBytes = Infinity;
    this.waiting = this.view = this.repeat = undefined;
    this.heldBytes = 0;
  }

  get failed(): boolean {
    return this.broken === true;
  }

  get flushed(): boolean {
    return this.unsent === undefined;
  }

  onReadable(count: number): void {
    const repeat = this.repeat;
    if (repeat === undefined || count > repeat.mostBytes) this.readable = count;
    else {
      const buffer = this.stream.read(count) as ArrayBuffer;
      this.heard = true;
      if (repeat.takes(buffer, count)) return receive(repeat, buffer, repeat.start, count);
      this.view = new Uint8Array(buffer);
      this.at = 0;
    }
    return this.advance();
  }

  onWritable(count: number): void {
    this.writable = count;
    if (this.repeat !== undefined) return;
    if (this.greeting !== undefined) {
      this.write(this.greeting);
      this.greeting = undefined;
    }
    if (this.unsent === undefined && this.waiting === undefined) return;
    // The answer to a ping may be stuck behind what is being written.
    if (count > 0) this.heard = true;
    if (!this.writeUnsent()) return;
    return giveTurns(this);
  }

  advance(): void {
    const reader = this.reader;
    while ((this.view !== undefined || this.readable > 0) && this.unsent === undefined) {
      this.repeat = undefined;
      // Requests are read between the parts of a long reply, as long as there is room for their own to wait.
      if (this.waiting !== undefined && !this.server.hasRoom(this.server.limits.maxHeldBytes >> 1)) return;
      const view = this.view ?? new Uint8Array(this.fill());
      const length = view.length;
      const at = (this.at = reader.read(view, this.at, length, this));
      if (at < 0) return this.transport.lose(NOT_MQTT);
      this.view = at < length ? view : undefined;
      this.input = undefined;
      this.heard = true;
      if (reader.bytes === undefined) account(this.server, this, reader.heldBytes);
      else {
        if (this.heldBytes !== 0) account(this.server, this, 0);
        this.handle(reader);
        reader.next();
      }
    }
  }

  /** Whether the packet in hand is the last that has arrived, and nothing waits to be written. */
  get quiet(): boolean {
    return this.view === undefined && this.readable === 0 && this.unsent === undefined && this.waiting === undefined;
  }

  admits(size: number): boolean {
    return size <= this.server.limits.maxBodyBytes + HEAD_BYTES && this.server.makeRoom(size);
  }

  /** Writes bytes, and says whether the socket has taken all so far. */
  transmit(bytes: Uint8Array): boolean {
    this.write(bytes, bytes.length);
    return this.unsent === undefined;
  }

  /** Publishes a text in one packet, and returns as `transmit` does, or undefined if it is over `most` bytes. */
  publish(
    topic: Uint8Array,
    properties: Uint8Array | null,
    text: string,
    most: number,
    retain?: true,
  ): boolean | undefined {
    const payload = new Uint8Array(encodeOutput(text));
    const size = payload.length;
    if (size > most) return undefined;
    const head = publishPacket(topic, this.v5 ? properties : undefined, size, 0);
    if (retain) head[0] |= RETAIN;
    return this.transmit(joinBytes(head, payload));
  }

  abort(): void {
    this.view = this.waiting = this.repeat = undefined;
    account(this.server, this, 0);
    this.shut();
  }

  protected override onBlocked(): void {
    this.repeat = undefined;
  }

  private handle(reader: PacketReader): void {
    const first = reader.first;
    const type = first >> 4;
    const body = new Body(reader.bytes!, reader.start, reader.end);
    const transport = this.transport;
    if (type !== PUBLISH || !this.accepted) return this.control(type, body);
    const qos = first & QOS_BITS;
    if (qos > QOS_1) return transport.lose(NOT_MQTT);
    const topic = body.text();
    const id = qos === 0 ? 0 : body.twoBytes();
    if (this.v5) body.properties(transport.userProperty);
    const cut = body.at > body.end;
    if (cut && reader.tail === undefined) return transport.lose(NOT_MQTT);
    // Of a skipped packet with an endless topic, the id was not kept.
    if (id !== 0) this.transmit(acknowledgement(id));
    if (cut) return transport.ignore(topic, "its topic and properties are too long");
    if ((first & RETAIN) !== 0) return transport.ignore(topic, "it was retained");
    return transport.deliver(topic, body, qos !== 0, reader);
  }

  private control(type: number, body: Body): void {
    const { transport, accepted } = this;
    if (type === CONNACK && !accepted && body.end - body.at >= 2) {
      const code = body.twoBytes() & 0xff;
      if (code !== 0) return transport.onRefused(code);
      if (this.v5) body.properties(transport.userProperty);
      if (body.at > body.end) return transport.lose(NOT_MQTT);
      this.accepted = true;
      this.maxPacketBytes = body.maxPacketBytes ?? Infinity;
      return transport.onAccepted(body);
    }
    if (type === DISCONNECTED) return transport.lose(`it hung up: ${reasonFor(body.at < body.end ? body.byte() : 0)}`);
    if (!accepted || (type !== SUBACK && type !== UNSUBACK && type !== PINGRESP)) return transport.lose(NOT_MQTT);
    if (type === PINGRESP) return transport.onSettled();
    if (type === UNSUBACK) return;
    const id = body.twoBytes();
    if (this.v5) body.properties(undefined);
    if (body.at >= body.end) return transport.lose(NOT_MQTT);
    const granted = body.bytes.subarray(body.at, body.end).every((code) => code < 0x80);
    return transport.onSubscribed(id, granted);
  }
}
