// One device behind a Zenoh router, as a transport for the official client.
import type { JSONRPCMessage, MessageExtraInfo, Transport } from "@modelcontextprotocol/client";
import { failure, Parts } from "./parts";

/** A device has only a few subscriptions, each with its own key. */
const MAX_UNFINISHED_EVENTS = 16;

export interface Replies {
  onReply(payload: Buffer, attachment: string | undefined): void;
  onEnd(reason: string): void;
}

export interface Querier {
  readonly client: string;
  /** Those that have been started, by the device's name. */
  readonly transports: Map<string, ZenohDeviceTransport>;
  /** Those of the device's liveliness tokens. */
  bootsOf(server: string): string[];
  query(server: string, parameters: string, payload: Buffer, replies: Replies): void;
}

interface Extra extends MessageExtraInfo {
  relatedRequestId?: unknown;
  loss?: string;
}

/** Made by `ZenohRouter.transportTo`. */
export class ZenohDeviceTransport implements Transport {
  onclose?: () => void;
  onmessage?: Transport["onmessage"];
  /** Called for each part of a long message. */
  onactivity?: () => void;
  /** The session of the device that it talks to. */
  boot?: string;
  private session?: string;
  private readonly events = new Map<string, Parts>();

  constructor(
    private readonly querier: Querier,
    private readonly server: string,
    private readonly maxMessageBytes: number,
  ) {}

  async start(): Promise<void> {
    this.querier.transports.set(this.server, this);
    const boots = this.querier.bootsOf(this.server);
    // Each query names one, so that two devices of one name do not both run it. After a reboot, one of two is dead.
    this.boot = boots.length === 1 ? boots[0] : await Promise.any(boots.slice(-8).map((boot) => this.probe(boot)));
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const id = "method" in message && "id" in message ? message.id : undefined;
    const parameters = `client=${this.querier.client};boot=${this.boot}${this.session ? `;session=${this.session}` : ""}`;
    const parts = new Parts(this.maxMessageBytes);
    let isAnswered = false;
    this.querier.query(this.server, parameters, Buffer.from(JSON.stringify(message)), {
      onReply: (payload, attachment) => {
        if (attachment && /^[\w.~-]{1,200}$/.test(attachment)) this.session = attachment;
        const reply = parts.add(payload, id);
        isAnswered ||= reply !== undefined && !("method" in reply);
        this.deliver(reply, { relatedRequestId: id });
      },
      onEnd: (loss) => {
        if (id !== undefined && !isAnswered) this.onmessage?.(failure(id, loss), { loss } as Extra);
      },
    });
  }

  async close(): Promise<void> {
    if (this.querier.transports.get(this.server) !== this) return;
    this.querier.transports.delete(this.server);
    this.onclose?.();
  }

  lossIn(_: JSONRPCMessage, extra: Extra | undefined): string | undefined {
    return extra?.loss;
  }

  receiveEvent(key: string, payload: Buffer): void {
    const parts = this.events.get(key) ?? new Parts(this.maxMessageBytes);
    const message = parts.add(payload, undefined);
    this.events.delete(key);
    if (!parts.isEmpty) this.events.set(key, parts);
    if (this.events.size > MAX_UNFINISHED_EVENTS) this.events.delete(this.events.keys().next().value!);
    this.deliver(message, {});
  }

  /** Any reply will do, and a query without a payload gets one at once. */
  private probe(boot: string): Promise<string> {
    return new Promise((resolve, reject) => {
      this.querier.query(this.server, `boot=${boot}`, Buffer.alloc(0), { onReply: () => resolve(boot), onEnd: reject });
    });
  }

  private deliver(message: JSONRPCMessage | undefined, extra: Extra): void {
    this.onactivity?.();
    if (message) this.onmessage?.(message, extra);
  }
}
