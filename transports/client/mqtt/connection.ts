// A client's connection to the broker. It speaks MQTT 3.1.1, which every broker has and which is all that it needs.
import Timer from "timer";
import { Share } from "../../../src/client/budget";
import { badReply, unreachable } from "../../../src/client/errors";
import type { Outgoing, Receiver } from "../../../src/client/transport";
import { decodeAscii } from "../../../src/engine";
import { tooLarge } from "../../../src/errors";
import { Body, CONNACK, PINGRESP, PUBLISH, reasonFor, SUBACK } from "../../mqtt/decode";
import {
  acknowledgement,
  connectPacket,
  joinFields,
  KEEP_ALIVE_PING,
  packet as packetOf,
  publishPacket,
  RETAIN,
  subscribePacket,
} from "../../mqtt/encode";
import { HEAD_BYTES, PacketReader, type Budget } from "../../mqtt/reader";
import { ABANDONED, LAST_PART, MORE_PARTS } from "../../parts";
import { remainsOf } from "../../stdio/line-reader";
import { MessageBuffer } from "../message-buffer";
import { Wire } from "../wire";

export interface Route {
  readonly prefix: string;
  readonly server: string;
  readonly clientId: string;
  readonly keepAliveSeconds: number;
}

const QOS_BITS = 0x06;
const QOS_1 = 0x02;
const REFUSED = 0x80;
const NOT_MQTT = "the broker sent something that is not MQTT";
const MAX_PRESENCE_BYTES = 512;

export class BrokerConnection extends Wire implements Budget {
  /** The messages that wait until replies can be heard. */
  declare waiting: Outgoing[] | undefined;
  declare private readonly route: Route;
  declare private readonly reader: PacketReader;
  declare private readonly share: Share;
  declare private readonly timer: Timer;
  declare private heard: boolean;
  /** The parts so far of a long message, or null while one is being skipped. */
  declare private parts: MessageBuffer | null | undefined;

  constructor(receiver: Receiver, route: Route, username?: string, password?: string) {
    super(receiver);
    const { clientId, keepAliveSeconds } = route;
    this.route = route;
    this.reader = new PacketReader();
    this.share = new Share(receiver);
    this.waiting = [];
    this.heard = true;
    this.timer = Timer.repeat(() => this.beat(), keepAliveSeconds * 500);
    this.write(connectPacket(false, { clientId, keepAliveSeconds, username, password }));
  }

  send(message: Outgoing): void {
    if (this.waiting) return void this.waiting.push(message);
    const { prefix, server, clientId } = this.route;
    const { body } = message;
    if (body) {
      // At QoS 0, so that no broker delivers a call twice, or late.
      const topic = joinFields([`${prefix}/${server}/req/${clientId}`]);
      const packet = publishPacket(topic, undefined, body.byteLength, body.byteLength);
      packet.set(new Uint8Array(body), packet.length - body.byteLength);
      this.write(packet);
    }
    message.accept();
  }

  admits(size: number): boolean {
    return size <= Math.min(this.receiver.limits.maxBodyBytes + HEAD_BYTES, this.receiver.holdableBytes);
  }

  override close(): void {
    if (this.closed) return;
    Timer.clear(this.timer);
    this.share.count(0);
    this.parts?.take();
    super.close();
  }

  protected onEnd(error: Error): void {
    this.receiver.lose(error);
  }

  protected onBytes(buffer: ArrayBuffer): void {
    const { reader } = this;
    const bytes = new Uint8Array(buffer);
    this.heard = true;
    for (let at = 0; at < bytes.length && !this.closed;) {
      at = reader.read(bytes, at, bytes.length, this);
      if (at < 0) throw unreachable(NOT_MQTT);
      this.share.count(reader.heldBytes);
      if (reader.bytes === undefined) continue;
      this.handle(reader.first, new Body(reader.bytes, reader.start, reader.end), reader.tail);
      reader.next();
    }
  }

  private beat(): void {
    if (!this.heard) return this.lost("the broker does not answer");
    this.heard = false;
    this.write(packetOf(KEEP_ALIVE_PING));
  }

  private handle(first: number, body: Body, tail: Uint8Array | undefined): void {
    const { prefix, server, clientId } = this.route;
    const replies = `${prefix}/${clientId}/resp`;
    const presence = `${prefix}/${server}/presence`;
    const type = first >> 4;
    if (type === PUBLISH) {
      const topic = body.text();
      const id = first & QOS_BITS ? body.twoBytes() : 0;
      if (body.at > body.end || (first & QOS_BITS) > QOS_1) throw unreachable(NOT_MQTT);
      if (id !== 0) this.write(acknowledgement(id));
      const retained = (first & RETAIN) !== 0;
      if (topic === presence) return this.onPresence(body, retained);
      if (topic === replies && !retained) return this.onReply(body, tail);
    } else if (type === CONNACK && this.waiting) {
      const code = body.twoBytes() & 0xff;
      if (code !== 0) throw unreachable(`the broker refused the connection: ${reasonFor(code)}`);
      this.write(subscribePacket(false, 1, [replies, presence]));
    } else if (type === SUBACK && this.waiting) {
      body.twoBytes();
      if (body.byte() >= REFUSED) throw unreachable(`the broker does not let the client subscribe to ${replies}`);
      const { waiting } = this;
      this.waiting = undefined;
      for (const message of waiting) this.send(message);
    } else if (type !== PINGRESP) throw unreachable(NOT_MQTT);
  }

  /** Any news of the device means that its connection has ended, and with that its calls and subscriptions. */
  private onPresence({ buffer, at, end }: Body, retained: boolean): void {
    const offline = decodeAscii(buffer, at, Math.min(end, at + MAX_PRESENCE_BYTES))?.includes('"status":"offline"');
    // Closing makes the next call read the retained message again.
    if (offline || !retained) throw unreachable(offline ? "the device is offline" : "the device has reconnected");
  }

  private onReply({ bytes, buffer, at, end }: Body, tail: Uint8Array | undefined): void {
    const { receiver } = this;
    const marker = at < end ? bytes[at] : ABANDONED;
    const isPart = marker === MORE_PARTS || marker === LAST_PART;
    const piece = { buffer, start: isPart ? at + 1 : at, end };
    if (!isPart) this.endParts();
    if (marker === ABANDONED) return;
    if (this.parts !== null) {
      try {
        if (tail || end - piece.start > receiver.limits.maxBodyBytes) throw tooLarge(receiver.limits.maxBodyBytes);
        if (isPart) (this.parts ??= new MessageBuffer(receiver)).append(bytes.subarray(piece.start, end));
      } catch (thrown) {
        receiver.refuse(badReply(thrown), remainsOf(this.parts?.take() ?? piece, tail));
        this.parts = null;
      }
    }
    if (marker === MORE_PARTS) return;
    const message = isPart || this.parts === null ? this.parts?.take() : piece;
    this.parts = undefined;
    if (message) return receiver.receive(message);
  }

  private endParts(): void {
    this.parts?.take();
    this.parts = undefined;
  }
}
