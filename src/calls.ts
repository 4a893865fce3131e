import type { Channel } from "./channel";
import { busy, RpcError, TIMED_OUT } from "./errors";
import type { Gate } from "./layers";
import { CALL_BYTES } from "./limits";
import type { Request, Result } from "./request";
import type { Server, Service } from "./server";
import { elapsed } from "./transport";

/** Makes the result from what a handler returned or threw. What it throws becomes a JSON-RPC error. */
export type Conversion = (request: Request, value: unknown) => Result;

const asResult: Conversion = (_, value) => value as Result;

const rethrow: Conversion = (_, thrown) => {
  throw thrown;
};

function bytesOf(request: Request, ownBytes = CALL_BYTES): number {
  return ownBytes + (request.end - request.start) + request.weight;
}

/**
 * The requests whose handlers have not finished. A cancelled one stays until its handler settles or its time is up,
 * because a handler that ignores cancellation still holds memory.
 */
export class Calls implements Service, Gate {
  declare readonly list: Request[];
  declare private readonly server: Server;

  constructor(server: Server) {
    this.server = server;
    this.list = [];
  }

  /** Whether there is room for another unfinished call of this size. */
  hasRoom(bytes: number): boolean {
    const { maxCalls, maxCallBytes } = this.server.limits;
    return this.list.length < maxCalls && this.list.reduce((sum, call) => sum + call.heldBytes, bytes) <= maxCallBytes;
  }

  /** Refuses a request before its handler runs, if there would be no room for it to wait. */
  admit(request: Request): void {
    if (this.list.length === 0 || this.hasRoom(bytesOf(request))) return;
    // One slow tool must not shut out the others, most of which answer at once.
    const { maxCalls, readBytes } = this.server.limits;
    const small = request.end - request.start <= readBytes && this.list.length < maxCalls + (maxCalls >> 2) + 1;
    if (small && !this.list.some((call) => call.target?.key === request.target?.key)) return;
    request.rejected = true;
    throw busy(`${this.list.length} calls are in progress (maxCalls, maxCallBytes)`);
  }

  /**
   * Keeps a request until its handler settles, and then answers it with what `toResult` or `toFailure` returns.
   * They are not chained on beforehand, because each promise in a chain holds about 500 bytes while it waits.
   */
  track(request: Request, outcome: Promise<unknown>, toResult = asResult, toFailure = rethrow): void {
    if (request.allowedMs === undefined) request.allow(request.target?.timeoutMs ?? this.server.limits.callMs);
    this.add(request, CALL_BYTES);
    outcome.then(
      (value) => this.settle(request, toResult, value),
      (thrown) => this.settle(request, toFailure, thrown),
    );
  }

  private settle(request: Request, convert: Conversion, value: unknown): void {
    this.remove(request);
    try {
      if (!request.ended) request.reply(convert(request, value));
    } catch (thrown) {
      request.fail(thrown);
    }
  }

  /** Keeps a request until it is removed or its allowed time is up. One that waits for no promise is smaller. */
  add(request: Request, ownBytes = CALL_BYTES >> 2): void {
    request.shrink();
    request.keptCaller = request.channel.caller;
    request.heldBytes = bytesOf(request, ownBytes);
    this.list.push(request);
    this.server.hold(request.heldBytes);
  }

  remove(request: Request): void {
    const at = this.list.indexOf(request);
    if (at < 0) return;
    this.list.splice(at, 1);
    this.server.hold(-request.heldBytes);
  }

  poll(now: number): number {
    let next = Infinity;
    for (const request of [...this.list]) {
      const left = request.allowedMs === undefined ? Infinity : request.allowedMs - elapsed(request.allowedAt, now);
      if (left > 0) next = Math.min(next, left);
      else if (request.lapse) request.lapse();
      else {
        this.remove(request);
        request.cancel(new RpcError(TIMED_OUT, `Timed out: no result within ${request.allowedMs} ms`));
      }
    }
    return next;
  }

  hangUp(channel: Channel): void {
    for (const call of [...this.list]) if (call.channel.root === channel && !call.lasting) call.cancel();
  }

  endSession(session: string): void {
    for (const call of [...this.list]) if (call.session === session) call.cancel();
  }

  close(): void {
    for (const request of [...this.list]) {
      this.remove(request);
      request.cancel(busy("the server is stopping"));
    }
  }
}
