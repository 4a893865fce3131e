import Time from "time";
import Timer from "timer";
import { describeServer, type App } from "./app";
import { Calls } from "./calls";
import type { Catalog, Entry } from "./catalog";
import type { Channel } from "./channel";
import type { ChangeService } from "./extension";
import { JsonWriter } from "./json/writer";
import { inTurn, type Gate, type Hooks } from "./layers";
import { DEFAULT_HEAP_BYTES, DEFAULT_LIMITS, heapLeft, limitsFor, TRANSPORT_BYTES, type Limits } from "./limits";
import type { Request } from "./request";
import { logEnding } from "./request-log";
import type { RunningServer, ServeOptions } from "./serve";
import type { Sessions } from "./session";
import { matchesToken, OWNER } from "./token";
import { elapsed, type Transport } from "./transport";

/** A feature's state on one server. It is made on first use, so a feature that is idle costs no RAM. */
export interface Service {
  /** As a transport's `poll`. */
  poll?(now: number): number;
  /** Someone waits for memory: free what is kept only for convenience. */
  shed?(): void;
  /** An entry has been added or removed, or a resource has changed. */
  changed?(): void;
  hangUp?(channel: Channel): void;
  endSession?(session: string): void;
  close?(): void;
}

/** Keeps secrets from leaving. */
export interface Guard {
  redact(text: string): string;
  writerOf(value: unknown): JsonWriter;
}

export type ServiceClass<S extends Service> = new (server: Server) => S;

/** Where a client finds the server whose heap it shares. A module's own variable would cost RAM and a linker warning. */
export interface ServerHolder {
  mcpXsServer?: Server;
}

/** An app being served: its transports, its one timer, and the count of what it holds for peers. */
export class Server implements RunningServer {
  declare readonly app: App;
  declare readonly limits: Limits;
  declare readonly name: string;
  /** The JSON of the server's name and version. */
  declare readonly info: string;
  /** The JSON that ends a reply in the 2026 revision. */
  declare readonly resultEnd: string;
  declare log: ((line: string) => void) | undefined;
  declare gate: Gate | undefined;
  declare readonly shape: Hooks["shape"];
  declare readonly onEnded: Hooks["ended"];
  declare guard: Guard | undefined;
  /** Takes the place of comparing with the one token. */
  declare agents: { callerOf(token: string): string | undefined } | undefined;
  /** Hears of each token that is presented, and may throw to refuse it. */
  declare logins: { screen(caller: string | undefined, channel: Channel): void } | undefined;
  declare readonly transports: readonly Transport[];
  declare catalog: Catalog;
  /** The names to keep when parsing. Clients repeat themselves, so they are those that the last request needed. */
  declare likelyNames: readonly string[];
  /** Those, and the names that layers read. */
  declare parsedNames: readonly string[];
  declare heldBytes: number;
  /** Set by whoever waits for memory, to be polled when some comes free. */
  declare starved: boolean | undefined;
  /** How many of `maxConnections` are kept for connections that the device itself makes. */
  declare ownSockets: number | undefined;
  declare calls: Calls | undefined;
  declare sessions: Sessions | undefined;
  /** Takes the responses of clients, once something has sent them a request, and why one could not be read. */
  declare onResponse: ((response: Request, refusal?: Error) => void) | undefined;
  /** Set when there is no token and the owner has not waived it, so that only this machine may be served. */
  declare readonly localOnly: boolean | undefined;
  declare private readonly token: string | undefined;
  declare services: Service[] | undefined;
  declare private timer: Timer | undefined;
  declare private due: number;

  constructor(app: App, options: ServeOptions) {
    const { limits, name = app.name, log } = options;
    const beside = Math.max(0, options.transports.length - 1) * TRANSPORT_BYTES;
    const taken = app.extensions.reduce((bytes, extension) => bytes + (extension.heapBytes?.(options) ?? 0), beside);
    const heapBytes = heapLeft(options.heapBytes ?? DEFAULT_HEAP_BYTES, taken);
    const usual = heapBytes === DEFAULT_HEAP_BYTES ? DEFAULT_LIMITS : limitsFor(heapBytes);
    const identity = name === app.name ? app : describeServer({ ...app.implementation, name });
    // XS finds a property sooner the earlier it was set.
    this.heldBytes = 0;
    this.limits = limits || app.limits ? { ...usual, ...app.limits, ...limits } : usual;
    this.gate = app.gate;
    this.shape = app.shape;
    this.onEnded = log && app.ended ? inTurn(logEnding, app.ended) : log ? logEnding : app.ended;
    this.app = app;
    this.catalog = app.catalog;
    this.expectNames(app.likelyNames);
    this.resultEnd = identity.resultEnd;
    this.info = identity.info;
    this.name = name;
    this.transports = options.transports;
    if (log) this.log = log;
    if (options.token) this.token = options.token;
    else if (options.allowAnyoneWithoutToken !== true) this.localOnly = true;
    (globalThis as ServerHolder).mcpXsServer = this;
  }

  /** The caller that a credential stands for, or undefined if it is wrong. Throws while logins are slowed down. */
  authenticate(presented: string | undefined, channel: Channel): string | undefined {
    if (this.token === undefined) return "anonymous";
    if (presented === undefined) return undefined;
    const agents = this.agents;
    const caller = agents ? agents.callerOf(presented) : matchesToken(presented, this.token) ? OWNER : undefined;
    this.logins?.screen(caller, channel);
    return caller;
  }

  expectNames(names: readonly string[]): void {
    const { metaNames } = this.app;
    this.likelyNames = names;
    this.parsedNames = metaNames ? names.concat(metaNames) : names;
  }

  /** What writes a message that is not yet text. */
  writerOf(value: unknown): JsonWriter {
    return this.guard?.writerOf(value) ?? new JsonWriter(value, this.limits.pieceChars);
  }

  /**
   * How long a result may be to go as one text now, which takes half the time of pieces and the room of a few copies.
   * Layers need it as a value.
   */
  get wholeBytes(): number {
    const most = this.limits.pieceChars * 4;
    return this.shape || this.heldBytes > most ? 0 : most;
  }

  /** The connections that are left for clients. */
  get clientSockets(): number {
    return Math.max(1, this.limits.maxConnections - (this.ownSockets ?? 0));
  }

  /** Counts memory as held for peers, or with a negative number as freed. */
  hold(bytes: number): void {
    this.heldBytes += bytes;
    if (bytes < 0 && this.starved) this.pollIn(0);
  }

  hasRoom(bytes: number): boolean {
    return this.heldBytes + bytes <= this.limits.maxHeldBytes;
  }

  /** As `hasRoom`, but first frees what is kept only for convenience, if that is needed. */
  makeRoom(bytes: number): boolean {
    if (this.hasRoom(bytes)) return true;
    this.shed();
    return this.hasRoom(bytes);
  }

  service<S extends Service>(Class: ServiceClass<S>): S {
    let service = this.started(Class);
    if (service === undefined) (this.services ??= []).unshift((service = new Class(this)));
    return service;
  }

  pendingCalls(): Calls {
    return (this.calls ??= this.startCalls());
  }

  /** A service, if it has been used. */
  started<S extends Service>(Class: ServiceClass<S>): S | undefined {
    const services = this.services;
    for (let at = services?.length ?? 0; at-- > 0;) if (services![at] instanceof Class) return services![at] as S;
  }

  /** Has everything polled within this many milliseconds. */
  pollIn(ms: number): void {
    if (ms === Infinity) return;
    const now = Time.ticks;
    if (this.timer && elapsed(now, this.due) <= (ms < 0 ? 0 : ms)) return;
    // A board's timers take 32-bit intervals.
    ms = Math.min(Math.max(ms, 0), 1 << 30);
    Timer.clear(this.timer);
    this.due = (now + ms) | 0;
    this.timer = Timer.set(() => this.poll(), ms);
  }

  hangUp(channel: Channel): void {
    if (this.services) for (const service of this.services) service.hangUp?.(channel);
  }

  endSession(session: string): void {
    for (const service of this.services ?? []) service.endSession?.(session);
  }

  add(entry: Entry): void {
    this.changes().add(entry);
  }

  remove(entry: Entry): boolean {
    return this.changes().remove(entry);
  }

  resourceUpdated(uri: string): void {
    this.changes().resourceUpdated(uri);
  }

  changes(): ChangeService {
    if (this.app.Changes) return this.service(this.app.Changes);
    throw new Error(
      'Nothing can change while serving unless the app has `extensions: [changes]`, from "mcp-xs/changes"',
    );
  }

  close(): void {
    const services = this.services ?? [];
    // Streams end gracefully before the calls that are left are refused.
    for (const service of services) if (service !== this.calls) service.close?.();
    this.calls?.close();
    for (const transport of this.transports) transport.close();
    this.services = this.calls = (globalThis as ServerHolder).mcpXsServer = undefined;
    Timer.clear(this.timer);
    this.timer = undefined;
  }

  private startCalls(): Calls {
    const calls = this.service(Calls);
    this.gate ??= calls;
    return calls;
  }

  private shed(): void {
    for (const service of this.services ?? []) service.shed?.();
  }

  private poll(): void {
    const now = Time.ticks;
    this.timer = undefined;
    if (this.starved) this.shed();
    this.starved = false;
    let next = Infinity;
    for (const service of [...(this.services ?? [])]) next = Math.min(next, service.poll?.(now) ?? Infinity);
    for (const transport of this.transports) next = Math.min(next, transport.poll(now));
    this.pollIn(next);
  }
}
