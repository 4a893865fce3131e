// One connection to an MQTT 5 broker, shared by all the devices that are present there.
import { randomBytes } from "node:crypto";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import mqtt, { type MqttClient } from "mqtt";
import { Broker, type BrokerOptions } from "./broker";
import { type Inboxes, MqttDeviceTransport } from "./mqtt-transport";
import { jsonIn } from "./parts";

const QUIET_MS = 100;
const MAX_PRESENCE_BYTES = 4096;

export class MqttBroker extends Broker {
  readonly surveyed: Promise<void>;
  private readonly client: MqttClient;
  private readonly inboxes: Inboxes = new Map();

  constructor(url: URL, options: BrokerOptions) {
    super(url, options);
    const { username, password } = options;
    const client = (this.client = mqtt.connect(`${url.protocol}//${url.host}`, {
      protocolVersion: 5,
      clientId: `gateway-${randomBytes(6).toString("hex")}`,
      username,
      password,
      keepalive: 10,
      connectTimeout: 5000,
      reconnectOnConnackError: true,
      resubscribe: false,
      queueQoSZero: false,
    }));
    client.on("message", (topic, payload, { properties }) => {
      const inbox = this.inboxes.get(topic);
      if (inbox) inbox.receive(payload, properties?.correlationData);
      else this.notePresence(topic, payload.subarray(0, MAX_PRESENCE_BYTES));
    });
    client.on("error", (error) => this.complain(error.message || (error as { code?: string }).code || "no connection"));
    this.surveyed = new Promise((resolve) => {
      client.on("connect", () =>
        this.survey()
          .catch((error) => this.complain(error.message))
          .then(resolve),
      );
      client.on("close", () => {
        if (!client.disconnecting) this.complain(this.lastTrouble ?? "the connection to the broker was lost");
        this.markAllOffline("the broker was lost");
        resolve();
      });
    });
  }

  transportTo(server: string): MqttDeviceTransport {
    return new MqttDeviceTransport(this.client, this.inboxes, this.options.maxMessageBytes, this.prefix, server);
  }

  async close(): Promise<void> {
    await this.client.endAsync(true);
  }

  /** MQTT does not mark the end of the retained messages, so this waits until a round trip brings no more. */
  private async survey(): Promise<void> {
    (this.client.stream as Socket).setNoDelay(true);
    this.lastTrouble = undefined;
    await this.client.subscribeAsync(`${this.prefix}/+/presence`, { qos: 0 });
    for (let known = -1; known < this.boots.size;) {
      known = this.boots.size;
      await sleep(QUIET_MS);
      await this.client.unsubscribeAsync(`${this.prefix}/${this.client.options.clientId}/resp`);
    }
  }

  private notePresence(topic: string, payload: Buffer): void {
    if (!topic.endsWith("/presence")) return;
    const server = topic.slice(this.prefix.length + 1, -"/presence".length);
    const { status, boot } = (jsonIn(payload) ?? {}) as { status?: unknown; boot?: unknown };
    if (status === "online") this.markOnline(server, boot);
    else this.markOffline(server, "it has left the broker");
  }
}
