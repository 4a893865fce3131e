// What an MQTT broker and a Zenoh router are to a client: devices that come and go, and a way to each.
import type { Transport } from "@modelcontextprotocol/client";

export interface BrokerOptions {
  username?: string;
  password?: string;
  maxMessageBytes: number;
  onOnline(server: string): void;
  /** Also comes before `onOnline` when a device has connected anew. */
  onOffline(server: string, reason: string): void;
  onTrouble(reason: string): void;
}

/** Follows the presence of devices under the URL's path, or under `mcp`. It reconnects by itself. */
export abstract class Broker {
  readonly prefix: string;
  /** Settles when the devices that are present have been reported, or the first attempt to connect has failed. */
  abstract readonly surveyed: Promise<void>;
  /** What changes with each connection of a device, by its name. */
  protected readonly boots = new Map<string, unknown>();
  protected lastTrouble?: string;

  constructor(
    url: URL,
    protected readonly options: BrokerOptions,
  ) {
    this.prefix = url.pathname.replace(/^\/|\/$/g, "") || "mcp";
  }

  abstract transportTo(server: string): Transport;
  abstract close(): Promise<void>;

  protected markOnline(server: string, boot: unknown): void {
    if (this.boots.has(server) && this.boots.get(server) === boot) return;
    this.markOffline(server, "it has connected anew");
    this.boots.set(server, boot);
    this.options.onOnline(server);
  }

  protected markOffline(server: string, reason: string): void {
    if (this.boots.delete(server)) this.options.onOffline(server, reason);
  }

  protected markAllOffline(reason: string): void {
    for (const server of [...this.boots.keys()]) this.markOffline(server, reason);
  }

  protected complain(reason: string): void {
    if (reason !== this.lastTrouble) this.options.onTrouble(reason);
    this.lastTrouble = reason;
  }
}
