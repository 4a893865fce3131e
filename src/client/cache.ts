// Results that the server allows to be kept, as the bytes that came. So what an app does to a result changes no other.
import Timer from "timer";
import type { Service } from "../server";
import { LONGEST_MS, ownServer } from "./budget";
import type { Reply } from "./exchange";
import { bytesOf } from "./json";
import type { Session } from "./session";
import type { Notification } from "./types";

/** What an entry takes beyond its key and its value, with its timer. */
const ENTRY_BYTES = 448;

interface Entry {
  readonly key: string;
  readonly value: Reply | string;
  readonly bytes: number;
  /** For a private result, the credentials with which it was asked for. */
  readonly credentials: number | undefined;
  timer?: Timer;
}

/** What held when a request was sent. Its result is kept only if that still holds. */
export interface Stamp {
  readonly changes: number;
  readonly credentials: number;
}

export class Cache implements Service {
  declare bytes: number;
  declare private readonly session: Session;
  /** The one that was used last is last. */
  declare private entries: Entry[];
  declare private changes: number;

  constructor(session: Session) {
    this.session = session;
    this.entries = [];
    this.changes = this.bytes = 0;
  }

  static of(session: Session): Cache {
    return (session.cache ??= new Cache(session));
  }

  stamp(): Stamp {
    return { changes: this.changes, credentials: this.session.transport.credentials ?? 0 };
  }

  get(key: string): Entry["value"] | undefined {
    const now = this.stamp().credentials;
    this.drop(({ credentials }) => credentials !== undefined && credentials !== now);
    const at = this.entries.findIndex((entry) => entry.key === key);
    if (at < 0) return undefined;
    return this.entries[this.entries.push(this.entries.splice(at, 1)[0]) - 1].value;
  }

  /** Replaces what is under `key`. Without a positive `ttlMs` it only removes that. */
  set(key: string, value: Entry["value"], size: number, ttlMs: unknown, scope: unknown, stamp: Stamp): void {
    this.drop((entry) => entry.key === key);
    const bytes = ENTRY_BYTES + bytesOf(key) + size;
    const room = this.session.limits.maxKeptBytes - bytes;
    if (typeof ttlMs !== "number" || ttlMs < 1 || room < 0 || stamp.changes !== this.changes) return;
    while (this.bytes > room) this.drop((entry) => entry === this.entries[0]);
    const entry: Entry = { key, value, bytes, credentials: scope === "public" ? undefined : stamp.credentials };
    this.entries.push(entry);
    this.account();
    if (ttlMs !== Infinity) this.expireIn(entry, Math.min(ttlMs, LONGEST_MS));
  }

  invalidate({ method, params }: Notification): void {
    // A change to a resource may be one to any part of it.
    if (method === "notifications/resources/updated") this.clear(`resources/read ${params.uri ?? ""}`);
    else if (method.endsWith("/list_changed"))
      this.clear(method.slice("notifications/".length, -"list_changed".length));
  }

  clear(prefix = ""): void {
    this.changes++;
    this.drop(({ key }) => key.startsWith(prefix));
  }

  shed(): void {
    this.drop(() => true);
  }

  /** While it holds anything it is one of the server's services, to be emptied when that needs the memory. */
  private account(): void {
    const bytes = this.entries.reduce((sum, entry) => sum + entry.bytes, 0);
    const server = ownServer();
    if (bytes === this.bytes) return;
    this.session.hold(bytes - this.bytes);
    this.bytes = bytes;
    if (server) server.services = (server.services ?? []).filter((other) => other !== this).concat(bytes ? this : []);
  }

  private expireIn(entry: Entry, ms: number): void {
    entry.timer = Timer.set(() => {
      entry.timer = undefined;
      this.drop((other) => other === entry);
    }, ms);
  }

  private drop(isDropped: (entry: Entry) => boolean): void {
    for (const entry of this.entries) if (isDropped(entry)) Timer.clear(entry.timer);
    this.entries = this.entries.filter((entry) => !isDropped(entry));
    return this.account();
  }
}
