import Time from "time";
import type { Channel } from "./channel";
import { busy, RpcError, TIMED_OUT } from "./errors";
import { CALL_BYTES, VALUE_BYTES } from "./limits";
import type { Request, Result } from "./request";
import type { Server, Service } from "./server";
import { elapsed } from "./transport";

export interface Call {
  readonly request: Request;
  readonly bytes: number;
  since: number;
  /** Infinity for a stream of notifications, which is no work in progress. */
  timeoutMs: number;
}

function bytesOf(request: Request): number {
  return CALL_BYTES + request.buffer.byteLength + (request.end - request.start) + request.values * (VALUE_BYTES >> 1);
}

/**
 * The requests whose handlers have not finished. A cancelled one stays until its handler settles or its time is up,
 * because a handler that ignores cancellation still holds memory.
 */
export class Calls implements Service {
  declare readonly list: Call[];
  declare private readonly server: Server;

  constructor(server: Server) {
    this.server = server;
    this.list = [];
  }

  /** Whether there is room for another unfinished call of this size. */
  hasRoom(bytes: number): boolean {
    const { maxCalls, maxCallBytes } = this.server.limits;
    return this.list.length < maxCalls && this.list.reduce((sum, call) => sum + call.bytes, bytes) <= maxCallBytes;
  }

  /** Refuses a request before its handler runs, if there would be no room for it to wait. */
  admit(request: Request): void {
    const bytes = bytesOf(request);
    const { maxCalls, readBytes } = this.server.limits;
    if (this.list.length === 0 || this.hasRoom(bytes)) return;
    // One slow tool must not shut out the others, most of which answer at once.
    const small = request.end - request.start <= readBytes && this.list.length < maxCalls + (maxCalls >> 2);
    if (small && !this.list.some((call) => call.request.target === request.target)) return;
    throw busy(`${this.list.length} calls are in progress (maxCalls, maxCallBytes)`);
  }

  /** Keeps a request until its handler settles. */
  track(request: Request, outcome: Promise<Result>): void {
    const call = this.add(request, request.target?.timeoutMs ?? this.server.limits.callMs);
    outcome.then(
      (result) => {
        this.remove(call);
        request.reply(result);
      },
      (thrown) => {
        this.remove(call);
        request.fail(thrown);
      },
    );
  }

  add(request: Request, timeoutMs: number): Call {
    const call = { request, bytes: bytesOf(request), since: Time.ticks, timeoutMs };
    request.forgetFields();
    this.list.push(call);
    this.server.hold(call.bytes);
    this.server.pollIn(timeoutMs);
    return call;
  }

  remove(call: Call): void {
    const at = this.list.indexOf(call);
    if (at < 0) return;
    this.list.splice(at, 1);
    this.server.hold(-call.bytes);
  }

  poll(now: number): number {
    let next = Infinity;
    for (const call of [...this.list]) {
      const left = call.timeoutMs - elapsed(call.since, now);
      if (left > 0) next = Math.min(next, left);
      else {
        this.remove(call);
        call.request.cancel(new RpcError(TIMED_OUT, `Timed out: no result within ${call.timeoutMs} ms`));
      }
    }
    return next;
  }

  /** Whether a client on this channel still waits for a result. */
  owes(channel: Channel): boolean {
    return this.list.some(({ request, timeoutMs }) => isOn(request, channel) && !request.ended && timeoutMs < Infinity);
  }

  hangUp(channel: Channel): void {
    this.cancelAll((request) => isOn(request, channel));
  }

  endSession(session: string): void {
    this.cancelAll((request) => request.session === session);
  }

  close(): void {
    for (const call of [...this.list]) {
      this.remove(call);
      call.request.cancel(busy("the server is stopping"));
    }
  }

  private cancelAll(test: (request: Request) => boolean): void {
    for (const { request } of [...this.list]) if (test(request)) request.cancel();
  }
}

export function isOn(request: Request, channel: Channel): boolean {
  return request.channel === channel || request.channel.carrier === channel;
}
