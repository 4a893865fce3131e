// Requests to one device, in revision 2026-07-28. The SDK's Client would answer a device's questions itself and repeat
// some calls, so this uses the SDK's transports without it. It sends no request twice.
import {
  CLIENT_CAPABILITIES_META_KEY,
  type JSONRPCMessage,
  type MessageExtraInfo,
  PROTOCOL_VERSION_META_KEY,
  SUBSCRIPTION_ID_META_KEY,
  type Transport,
} from "@modelcontextprotocol/client";
import { ProtocolError } from "@modelcontextprotocol/server";
import { MODERN } from "../../src/versions";
import { TOKEN_KEY } from "../../transports/meta-token";
import { LIMITS } from "./limits";

export type Fields = Record<string, unknown>;

export interface DeviceTransport extends Transport {
  /** Called as the parts of a long message arrive, which show that the device is alive. */
  onactivity?: () => void;
  /** Why the reply was lost, if this message is the transport's stand-in for it. */
  lossIn?(message: JSONRPCMessage, extra: MessageExtraInfo | undefined): string | undefined;
}

export interface Timing {
  /** How long a device may leave a probe unanswered. */
  silenceMs: number;
  /** How long a request may go without a result or progress. */
  callMs: number;
}

export interface RequestOptions {
  signal?: AbortSignal;
  headers?: Record<string, string>;
  /** For a call that is to outlast its connection. The device is told to stop it only if this then returns true. */
  isCancelled?(): boolean;
  onNotification?(method: string, params: Fields): void;
}

interface Pending extends RequestOptions {
  method: string;
  timer?: NodeJS.Timeout;
  stream?: AbortController;
  resolve(result: Fields): void;
  reject(error: Error): void;
}

/** A request got no answer. The device may have run it. */
export class LinkError extends Error {}

/** What had to come before a request got no answer, so the device has not run it. */
export class NotSent extends LinkError {}

export const LISTEN = "subscriptions/listen";
const IDLE_PROBE_MS = 15_000;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isShallow(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 0 && Object.values(value).every((part) => isShallow(part, depth - 1));
}

/** The message of the innermost cause, which says the most. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause ? reasonOf(error.cause) : error.message;
}

export class Link {
  /** Settles with the reason when the link has ended. */
  readonly ended: Promise<string>;
  private announceEnd!: (reason: string) => void;
  private endReason?: string;
  private readonly pending = new Map<unknown, Pending>();
  /** A serial port may still hold replies to an earlier client's ids. */
  private nextId = Math.floor(Math.random() * 1e6);
  private heardAt = performance.now();
  private isProbing = false;
  private watchdog?: NodeJS.Timeout;

  /** `token` is for a transport that has no place of its own for one. */
  constructor(
    private readonly transport: DeviceTransport,
    private readonly timing: Timing,
    private readonly token?: string,
  ) {
    this.ended = new Promise((resolve) => (this.announceEnd = resolve));
    transport.onactivity = () => (this.heardAt = performance.now());
    transport.onmessage = (message, extra) => {
      const loss = transport.lossIn?.(message, extra);
      if (loss === undefined) this.receive(message as Fields, (extra as Fields)?.relatedRequestId);
      else this.lose((message as Fields).id, loss);
    };
    transport.onclose = () => this.close("the connection was lost");
  }

  async start(): Promise<void> {
    await this.transport.start();
    if (this.endReason === undefined) this.watchdog = setInterval(() => this.check(), this.timing.silenceMs / 5);
    else await this.transport.close();
  }

  /** Rejects with a ProtocolError if the device answers with an error, and otherwise with a LinkError. */
  request(method: string, params: Fields = {}, options: RequestOptions = {}): Promise<Fields> {
    const { signal, headers } = options;
    if (this.endReason !== undefined || signal?.aborted) {
      return Promise.reject(new LinkError(this.endReason ?? "cancelled"));
    }
    const id = this.nextId++;
    const meta = params._meta as Fields | undefined;
    const _meta = {
      [CLIENT_CAPABILITIES_META_KEY]: {},
      ...meta,
      [PROTOCOL_VERSION_META_KEY]: MODERN,
      [TOKEN_KEY]: this.token,
      progressToken: meta?.progressToken === undefined ? undefined : id,
    };
    const cancel = (): void => this.abandon(id, "cancelled");
    signal?.addEventListener("abort", cancel);
    return new Promise<Fields>((resolve, reject) => {
      const { callMs } = this.timing;
      const expire = (): void => this.abandon(id, `no result or progress for ${callMs / 1000} s`);
      const timer = method === LISTEN ? undefined : setTimeout(expire, callMs);
      const stream = this.transport.hasPerRequestStream ? new AbortController() : undefined;
      this.pending.set(id, { ...options, method, timer, stream, resolve, reject });
      const onRequestStreamEnd = (): void => this.lose(id, "the reply was cut off or malformed");
      const message = { jsonrpc: "2.0" as const, id, method, params: { ...params, _meta } };
      this.transport
        .send(message, { headers, requestSignal: stream?.signal, onRequestStreamEnd })
        .catch((error) => this.lose(id, reasonOf(error)));
    }).finally(() => signal?.removeEventListener("abort", cancel));
  }

  close(reason: string): void {
    if (this.endReason !== undefined) return;
    this.endReason = reason;
    clearInterval(this.watchdog);
    for (const id of [...this.pending.keys()]) this.abandon(id as number, reason);
    this.transport.close().catch(() => {});
    this.announceEnd(reason);
  }

  private take(id: unknown): Pending | undefined {
    const pending = this.pending.get(id);
    clearTimeout(pending?.timer);
    this.pending.delete(id);
    return pending;
  }

  /** The transport has failed a request, so the device may be gone. */
  private lose(id: unknown, reason: string): void {
    const pending = this.take(id);
    pending?.reject(new LinkError(reason));
    if (pending) void this.probe();
  }

  /** Gives up a request, and tells the device to stop. */
  private abandon(id: number, reason: string): void {
    const pending = this.take(id);
    if (!pending) return;
    pending.reject(new LinkError(reason));
    pending.stream?.abort();
    if (!(pending.isCancelled?.() ?? !pending.stream)) return;
    const params = { requestId: id, _meta: { [TOKEN_KEY]: this.token } };
    this.transport.send({ jsonrpc: "2.0", method: "notifications/cancelled", params }).catch(() => {});
  }

  private calls(): unknown[] {
    return [...this.pending].filter(([, { method }]) => method !== LISTEN).map(([id]) => id);
  }

  private receive(message: Fields, relatedId: unknown): void {
    this.heardAt = performance.now();
    const isSound = isShallow(message, LIMITS.depth);
    if (typeof message.method === "string") {
      const params = isFields(message.params) ? message.params : {};
      const named = (params._meta as Fields | undefined)?.[SUBSCRIPTION_ID_META_KEY] ?? params.progressToken;
      // On a serial line a log message does not say whose it is.
      const pending = this.pending.get(named ?? relatedId ?? this.calls().find((id) => this.hears(id)));
      if (message.method === "notifications/progress") pending?.timer?.refresh();
      if (isSound) pending?.onNotification?.(message.method, params);
      return;
    }
    // A device that refuses a request unread, as too large, cannot name its id.
    const candidates = (message.id ?? relatedId) === undefined ? this.calls() : [message.id ?? relatedId];
    const pending = candidates.length === 1 ? this.take(candidates[0]) : undefined;
    const { result, error } = message;
    if (isSound && isFields(result)) pending?.resolve(result);
    else if (isSound && isFields(error) && typeof error.code === "number") {
      pending?.reject(new ProtocolError(error.code, String(error.message), error.data));
    } else pending?.reject(new LinkError("the reply was malformed"));
  }

  private hears(id: unknown): boolean {
    return this.pending.get(id)?.onNotification !== undefined;
  }

  /** A slow tool and a dead device are both silent, so a silent device is asked whether it is there. */
  private check(): void {
    const allowedMs = this.calls().length > 0 ? this.timing.silenceMs / 5 : IDLE_PROBE_MS;
    if (performance.now() - this.heardAt > allowedMs) void this.probe();
  }

  private async probe(): Promise<void> {
    if (this.isProbing) return;
    this.isProbing = true;
    const askedAt = performance.now();
    const signal = AbortSignal.timeout(this.timing.silenceMs);
    const ask = (): Promise<unknown> => this.request("server/discover", {}, { signal });
    // Twice, since the first may meet a kept connection that the device has just closed.
    const error = await ask()
      .catch(ask)
      .catch((failure: unknown) => failure);
    this.isProbing = false;
    if (!(error instanceof LinkError) || this.heardAt > askedAt) return;
    this.close(signal.aborted ? `it has been silent for ${this.timing.silenceMs / 1000} s` : error.message);
  }
}
