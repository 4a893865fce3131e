import Time from "time";
import type { Channel } from "../channel";
import { busy, outOfRoom } from "../errors";
import type { Request } from "../request";
import type { Server, Service } from "../server";
import { elapsed } from "../transport";
import { hasShare, requireShare } from "./shares";

/** What a question takes while it waits: its promises, their closures and its record. */
export const QUESTION_BYTES = 2048;

/**
 * Whether this much more can be held for long. A quarter of the memory stays free, or the very messages that end
 * such waits, answers and cancellations, would find no room.
 */
export function hasRoomToWait(server: Server, bytes: number): boolean {
  return server.hasRoom(bytes + (server.limits.maxHeldBytes >> 2));
}

/** Throws unless `hasRoomToWait`. What is kept only for convenience is then freed for the next try. */
export function requireRoomToWait(server: Server, bytes: number): void {
  if (hasRoomToWait(server, bytes)) return;
  server.starved = true;
  server.pollIn(0);
  throw outOfRoom();
}

/** Counts more memory against a call that is kept, if there is room for it. */
export function chargeCall(request: Request, bytes: number): boolean {
  const { server } = request;
  const { list } = server.pendingCalls();
  const total = list.reduce((sum, call) => sum + call.heldBytes, bytes);
  if (total > server.limits.maxCallBytes || !list.includes(request)) return false;
  request.heldBytes += bytes;
  server.hold(bytes);
  return true;
}

/** The channels that are held open for long. It keeps them alive, and few enough that calls still find a socket. */
export class Streams implements Service {
  declare private readonly server: Server;
  declare private held: { readonly root: Channel; readonly caller: string | undefined }[];
  declare private lastKeepAlive: number;

  constructor(server: Server) {
    this.server = server;
    this.held = [];
  }

  /** For a stream of notifications. Throws if there are too many. */
  hold({ root, caller }: Channel): void {
    const { held, server } = this;
    const free = server.limits.maxStreams - held.length;
    if (free <= 0) throw busy(`${held.length} streams are open (maxStreams)`);
    if (hasShare(server, caller))
      requireShare(held.filter((other) => other.caller === caller).length, free, "the streams (maxStreams)");
    this.takeSocket(root);
    held.push({ root, caller });
  }

  /** It is told the caller, since the channel may serve another by now. */
  release({ root }: Channel, caller: string | undefined): void {
    const at = this.held.findIndex((other) => other.root === root && other.caller === caller);
    if (at >= 0) this.held.splice(at, 1);
  }

  /** For a call that waits for a user or for long work. Throws if it would take the last socket. */
  holdCall(call: Request): void {
    this.takeSocket(call.channel.root);
    call.longWaits = (call.longWaits ?? 0) + 1;
  }

  releaseCall(call: Request): void {
    call.longWaits!--;
  }

  hangUp(channel: Channel): void {
    this.held = this.held.filter(({ root }) => root !== channel);
  }

  poll(now: number): number {
    const sockets = this.sockets();
    if (sockets.size === 0) return Infinity;
    const { keepAliveMs } = this.server.limits;
    const left = keepAliveMs - elapsed(this.lastKeepAlive, now);
    if (left > 0) return left;
    this.lastKeepAlive = now;
    for (const channel of sockets) channel.keepAlive?.();
    return keepAliveMs;
  }

  private takeSocket(root: Channel): void {
    const { keepAliveMs } = this.server.limits;
    const maxConnections = this.server.clientSockets;
    const sockets = this.sockets();
    if (root.shared || sockets.has(root)) return;
    if (sockets.size >= maxConnections - 1) throw busy(`${sockets.size} connections are held open (maxConnections)`);
    if (sockets.size === 0) this.lastKeepAlive = Time.ticks;
    this.server.pollIn(keepAliveMs);
  }

  private sockets(): Set<Channel> {
    const sockets = new Set(this.held.map(({ root }) => root));
    for (const call of this.server.calls?.list ?? []) {
      if (call.longWaits && !call.ended) sockets.add(call.channel.root);
    }
    for (const channel of sockets) if (channel.shared) sockets.delete(channel);
    return sockets;
  }
}
