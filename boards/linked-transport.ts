import type { Channel } from "../src/channel";
import type { Server } from "../src/server";
import type { Transport } from "../src/transport";

/** A transport that is open only while the network is there. */
export class LinkedTransport implements Transport {
  declare private readonly inner: Transport & { options?: { allowedHosts?: readonly string[] } };
  declare private readonly allowedHosts: readonly string[] | undefined;
  declare private server: Server | undefined;
  declare private running: boolean;

  constructor(inner: Transport) {
    this.inner = inner;
    this.allowedHosts = this.inner.options?.allowedHosts;
    this.running = false;
  }

  get trusted(): boolean | undefined {
    return this.inner.trusted;
  }

  get secret(): string | undefined {
    return this.inner.secret;
  }

  get connectionCount(): number | undefined {
    return this.inner.connectionCount;
  }

  open(server: Server): void {
    this.server = server;
  }

  poll(now: number): number {
    return this.running ? this.inner.poll(now) : Infinity;
  }

  send(channel: Channel, text: string, more: boolean, status: number): boolean {
    return this.inner.send(channel, text, more, status);
  }

  close(): void {
    this.server = undefined;
    this.pause();
  }

  resume(): void {
    if (this.server === undefined) return;
    this.running = true;
    this.inner.open(this.server);
    this.server.pollIn(0);
  }

  /** Frees the sockets, whose peers can no longer be heard closing them. */
  pause(): void {
    if (!this.running) return;
    this.running = false;
    this.inner.close();
  }

  /** Lets the Host check pass the device's name on the network, in place of the last one. */
  answerTo(host: string): void {
    const { inner, allowedHosts = [] } = this;
    if (inner.options) inner.options = { ...inner.options, allowedHosts: [...allowedHosts, host] };
  }
}
