// One device on a broker, as a transport for the official client.
import { randomBytes } from "node:crypto";
import type { JSONRPCMessage, MessageExtraInfo, Transport } from "@modelcontextprotocol/client";
import type { MqttClient } from "mqtt";

const [MORE, LAST, ABANDON] = Buffer.from("+=!");

export type Inboxes = Map<string, MqttDeviceTransport>;

/** Made by `MqttBroker.transportTo`. */
export class MqttDeviceTransport implements Transport {
  onclose?: () => void;
  onmessage?: Transport["onmessage"];
  /** Called for each piece of a long message. */
  onactivity?: () => void;
  /** Its own, since the pieces of two devices' messages would mix on a shared one. */
  private readonly replyTopic: string;
  private readonly requestTopic: string;
  private pieces: Buffer[] = [];
  private bytes = 0;

  constructor(
    private readonly client: MqttClient,
    private readonly inboxes: Inboxes,
    private readonly maxMessageBytes: number,
    prefix: string,
    server: string,
  ) {
    this.replyTopic = `${prefix}/gateway-${randomBytes(6).toString("hex")}/resp`;
    this.requestTopic = `${prefix}/${server}/req`;
  }

  async start(): Promise<void> {
    this.needBroker();
    this.inboxes.set(this.replyTopic, this);
    await this.client.subscribeAsync(this.replyTopic, { qos: 0 });
  }

  /** At QoS 0, so that neither the library nor the broker delivers a call again, or late. */
  async send(message: JSONRPCMessage): Promise<void> {
    this.needBroker();
    const correlation = "id" in message && { correlationData: Buffer.from(JSON.stringify(message.id)) };
    const properties = { responseTopic: this.replyTopic, ...correlation };
    await this.client.publishAsync(this.requestTopic, JSON.stringify(message), { qos: 0, properties });
  }

  async close(): Promise<void> {
    if (!this.inboxes.delete(this.replyTopic)) return;
    if (this.client.connected) this.client.unsubscribe(this.replyTopic, () => {});
    this.onclose?.();
  }

  /** Takes a whole message, or a piece of one. A request whose reply cannot be read gets an error in its place. */
  receive(payload: Buffer, correlationData: Buffer | undefined): void {
    this.onactivity?.();
    const [kind] = payload;
    const isPiece = kind === MORE || kind === LAST;
    if (!isPiece) this.forget();
    // A piece costs more than its bytes, and an empty one must count too.
    this.bytes += Math.max(payload.length, 64);
    const fits = this.bytes <= this.maxMessageBytes;
    if (fits) this.pieces.push(isPiece ? Buffer.from(payload.subarray(1)) : payload);
    else this.pieces = [];
    if (kind === MORE && fits) return;
    const message = fits ? jsonIn(Buffer.concat(this.pieces)) : undefined;
    if (kind !== MORE) this.forget();
    const id = correlationData && jsonIn(correlationData);
    const extra = { relatedRequestId: id } as MessageExtraInfo;
    if (typeof message === "object" && message !== null) return this.onmessage?.(message as JSONRPCMessage, extra);
    // After abandoning a reply, a device sends its own error.
    if (kind === ABANDON || (typeof id !== "number" && typeof id !== "string")) return;
    const fault = fits ? "is not JSON" : `is larger than ${this.maxMessageBytes} bytes`;
    this.onmessage?.({ jsonrpc: "2.0", id, error: { code: -32603, message: `The device's reply ${fault}` } }, extra);
  }

  private forget(): void {
    this.pieces = [];
    this.bytes = 0;
  }

  private needBroker(): void {
    if (!this.client.connected) throw new Error("the broker is not connected");
  }
}

/** The value, or undefined if the bytes are not JSON. */
export function jsonIn(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}
