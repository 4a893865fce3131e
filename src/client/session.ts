// The state of one client: what it knows of the server, and what is under way.
import { describe } from "../errors";
import type { Span } from "../json/cursor";
import type { Limits } from "../limits";
import type { Server } from "../server";
import { MODERN } from "../versions";
import { CLIENT_LIMITS, clientLimitsFor, ownServer, type Share } from "./budget";
import type { Cache } from "./cache";
import { Call } from "./call";
import { cancelled } from "./errors";
import { Exchange, type Draft, type Reply } from "./exchange";
import { refuse, route } from "./inbox";
import { Queue } from "./queue";
import type { Subscription } from "./subscription";
import type { ClientTransport, Outgoing, Receiver } from "./transport";
import type { ClientOptions } from "./types";

export type Params = Readonly<Record<string, unknown>>;

/** What an older server's `initialize` began. */
export interface Legacy {
  /** The reply, since it cannot be asked for again. */
  readonly reply: Reply;
  readonly share: Share;
  /** The call that holds the stream of notifications, and the wait for that to open. */
  feed?: Call;
  feedOpening?: Promise<void>;
  feedRefusal?: Error;
}

export class Session implements Receiver {
  declare readonly options: ClientOptions;
  declare readonly transport: ClientTransport;
  declare readonly limits: Limits;
  declare readonly calls: Call[];
  declare readonly exchanges: Exchange[];
  declare userWaits: number;
  /** Undefined until the handshake has found it. */
  declare version: string | undefined;
  /** Counts the times that the server was forgotten. */
  declare era: number;
  // These are made on first use.
  declare connecting: Promise<void> | undefined;
  declare legacy: Legacy | undefined;
  declare cache: Cache | undefined;
  declare subscriptions: Subscription[] | undefined;
  declare questions: Queue | undefined;
  /** The question of an older server that the app is answering, and its id as it was written. */
  declare asked: { readonly id: string; readonly call: Call } | undefined;
  declare closing: Promise<void> | undefined;
  declare outbox: Queue | undefined;
  declare private lastId: number;
  /** With the cache's bytes. */
  declare private heldBytes: number;
  /** The server that counts them too. */
  declare private counter: Server | undefined;

  constructor(options: ClientOptions) {
    const { heapBytes, limits, transport } = options;
    const base = heapBytes === undefined ? CLIENT_LIMITS : clientLimitsFor(heapBytes);
    this.limits = limits ? { ...base, ...limits } : base;
    this.options = options;
    this.transport = transport;
    this.calls = [];
    this.exchanges = [];
    this.userWaits = this.era = this.lastId = this.heldBytes = 0;
    transport.open(this);
  }

  get capabilities(): Readonly<Record<string, object>> {
    return this.options.capabilities ?? (this.options.onRequest ? { elicitation: {} } : {});
  }

  get freeBytes(): number {
    const own = this.limits.maxHeldBytes - this.heldBytes + (this.cache?.bytes ?? 0);
    const server = ownServer();
    return server ? Math.min(own, server.limits.maxHeldBytes - server.heldBytes) : own;
  }

  /** A slow peer must leave the device's server the room to read a small request. */
  get holdableBytes(): number {
    const limits = ownServer()?.limits;
    const most = limits ? limits.maxHeldBytes - limits.readBytes * 7 : Infinity;
    return Math.min(this.freeBytes, most - this.heldBytes + (this.cache?.bytes ?? 0));
  }

  hold(bytes: number): void {
    const server = ownServer();
    // A client may be older than the server, or outlive it.
    if (server !== this.counter) {
      this.counter?.hold(-this.heldBytes);
      (this.counter = server)?.hold(this.heldBytes);
    }
    this.heldBytes += bytes;
    return server?.hold(bytes);
  }

  /** Sends a request, and gives its reply unread. */
  ask(call: Call, method: string, params: Params, more?: Draft): Promise<Reply> {
    const id = ++this.lastId;
    const version = more?.version ?? this.version;
    const own = call.options && { ...call.options.meta, ...(call.options.onProgress && { progressToken: id }) };
    const message = { id, method, params: this.withMeta(params, { ...own, ...this.envelope(version) }) };
    const mirrored = version === MODERN ? [...standardHeaders(method, params), ...(more?.mirrored ?? [])] : [];
    return Exchange.send(call, { ...more, id, method, message, version, mirrored }) as Promise<Reply>;
  }

  notify(call: Call, method: string, params: Params): Promise<unknown> {
    const message = { method, params: this.withMeta(params, this.envelope(this.version)) };
    return Exchange.send(call, { method, message, version: this.version, mirrored: standardHeaders(method, params) });
  }

  /** Sends a notification, or a 2026 request whose outcome matters to nobody. */
  post(method: string, params: Params): void {
    const isRequest = !method.startsWith("notifications/");
    try {
      this.enqueue((call) =>
        isRequest ? this.ask(call, method, params, { version: MODERN }) : this.notify(call, method, params),
      );
    } catch (thrown) {
      this.log(`${method} was not sent`, thrown);
    }
  }

  /** Sends a message in its turn, unless the server has been forgotten by then. Throws if too many wait. */
  enqueue(send: (call: Call) => Promise<unknown>): void {
    const { era } = this;
    (this.outbox ??= new Queue()).add(async () => {
      const call = this.begin(this.closing ? this.limits.stallMs : this.limits.requestMs);
      try {
        if (era === this.era) await send(call);
      } catch (thrown) {
        this.log("A message was not sent", thrown);
      }
      call.end();
    });
  }

  /** `members`, with the transport's `_meta` and `more` of it. */
  withMeta(members: object, more?: object): object {
    const _meta = { ...(members as { _meta?: object })._meta, ...more, ...this.transport.meta };
    return Object.keys(_meta).length ? { ...members, _meta } : members;
  }

  receive(message: Span, origin?: Outgoing): void {
    return route(this, message, origin as Exchange | undefined);
  }

  refuse(error: Error, remains: readonly Span[]): void {
    return refuse(this, error, remains);
  }

  lose(error: Error): void {
    this.forget(error);
    for (const exchange of this.exchanges.slice()) exchange.fail(error);
  }

  /** The next call begins with a handshake. */
  forget(error: Error): void {
    const { legacy } = this;
    this.era++;
    this.version = this.legacy = undefined;
    this.cache?.clear();
    this.asked?.call.stop(error);
    legacy?.share.count(0);
    legacy?.feed?.stop(error);
  }

  begin(ms: number): Call {
    return new Call(this, ms);
  }

  async waitForUser<T>(ask: (call: Call) => T | Promise<T>): Promise<T> {
    if (this.userWaits++ === 0) for (const other of this.calls) other.pause();
    const call = this.begin(this.limits.answerMs);
    try {
      return await call.until(() => ask(call));
    } finally {
      call.end();
      if (--this.userWaits === 0) for (const other of this.calls) other.resume();
    }
  }

  /** Runs a callback of the app's. From a socket's callback, an exception would abort the machine. */
  tell(callback: () => unknown): void {
    try {
      const result = callback();
      if (result instanceof Promise) result.then(undefined, (thrown) => this.log("A callback failed", thrown));
    } catch (thrown) {
      this.log("A callback failed", thrown);
    }
  }

  log(what: string, reason: unknown): void {
    try {
      this.options.log?.(`${what}: ${describe(reason)}`);
    } catch {
      // Nobody is left to tell.
    }
  }

  async close(): Promise<void> {
    const error = cancelled("The client is closed");
    // In a job of its own, since the app may have little of the stack left.
    await undefined;
    for (const subscription of this.subscriptions?.slice() ?? []) subscription.close();
    for (const call of this.calls.slice()) call.stop(error);
    // Stopping has queued the cancellations.
    await this.outbox?.idle;
    this.lose(error);
    await this.transport.close();
  }

  private envelope(version: string | undefined): object | undefined {
    if (version !== MODERN) return undefined;
    const { capabilities, options } = this;
    return {
      "io.modelcontextprotocol/protocolVersion": MODERN,
      "io.modelcontextprotocol/clientInfo": { name: options.name, version: options.version },
      "io.modelcontextprotocol/clientCapabilities": {
        ...capabilities,
        extensions: { "io.modelcontextprotocol/tasks": {}, ...capabilities.extensions },
      },
      "io.modelcontextprotocol/logLevel": options.logLevel,
    };
  }
}

function standardHeaders(method: string, params: Params): [string, string][] {
  const headers: [string, string][] = [["Mcp-Method", method]];
  let name: unknown;
  if (method === "tools/call" || method === "prompts/get") name = params.name;
  else if (method === "resources/read") name = params.uri;
  else if (method.startsWith("tasks/")) name = params.taskId;
  if (typeof name === "string") headers.push(["Mcp-Name", name]);
  return headers;
}
