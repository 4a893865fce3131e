// One device on a broker, as a transport for the official client.
import { randomBytes } from "node:crypto";
import type { JSONRPCMessage, MessageExtraInfo, Transport } from "@modelcontextprotocol/client";
import type { MqttClient } from "mqtt";
import { jsonIn, Parts } from "./parts";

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
  private readonly parts: Parts;

  constructor(
    private readonly client: MqttClient,
    private readonly inboxes: Inboxes,
    maxMessageBytes: number,
    prefix: string,
    server: string,
  ) {
    this.parts = new Parts(maxMessageBytes);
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
    const id = correlationData && jsonIn(correlationData);
    const message = this.parts.add(payload, id);
    if (message) this.onmessage?.(message, { relatedRequestId: id } as MessageExtraInfo);
  }

  private needBroker(): void {
    if (!this.client.connected) throw new Error("the broker is not connected");
  }
}
