import Time from "time";
import type { Channel } from "../channel";
import { busy } from "../errors";
import type { Server, Service } from "../server";
import { elapsed } from "../transport";

/** The channels that are held open for long. It keeps them alive, and few enough that calls still find a socket. */
export class Streams implements Service {
  declare private readonly server: Server;
  declare private held: Channel[];
  declare private lastKeepAlive: number;

  constructor(server: Server) {
    this.server = server;
    this.held = [];
  }

  /** Throws if there are too many. `spare` lets a short-lived stream go past the limit. */
  hold(channel: Channel, spare = 0): void {
    const { maxStreams, keepAliveMs } = this.server.limits;
    if (this.held.length >= maxStreams + spare) throw busy(`${this.held.length} streams are open (maxStreams)`);
    if (this.held.push(channel.root) === 1) this.lastKeepAlive = Time.ticks;
    this.server.pollIn(keepAliveMs);
  }

  release(channel: Channel): void {
    const at = this.held.indexOf(channel.root);
    if (at >= 0) this.held.splice(at, 1);
  }

  hangUp(channel: Channel): void {
    this.held = this.held.filter((other) => other !== channel);
  }

  poll(now: number): number {
    if (!this.held.some((channel) => channel.keepAlive)) return Infinity;
    const { keepAliveMs } = this.server.limits;
    const left = keepAliveMs - elapsed(this.lastKeepAlive, now);
    if (left > 0) return left;
    this.lastKeepAlive = now;
    for (const channel of [...this.held]) channel.keepAlive?.();
    return keepAliveMs;
  }
}
