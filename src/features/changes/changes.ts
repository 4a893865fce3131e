import Time from "time";
import type { Asker, Entry } from "../../catalog";
import type { Channel } from "../../channel";
import { invalidParams } from "../../errors";
import type { ChangeService } from "../../extension";
import { account } from "../../held";
import type { Fields } from "../../message";
import type { Server } from "../../server";
import { clientOf, isSession } from "../../session";
import { elapsed } from "../../transport";
import { requireRoomToWait, Streams } from "../streams";
import { ChangingCatalog } from "./changing-catalog";
import { listChanged, Listener, RESOURCE_UPDATED, topicOf } from "./listener";
import { bytesOf, SessionTopics } from "./session-topics";

export const LISTS: readonly string[] = Object.freeze(["tools", "resources", "prompts"]);

/** The least time between two rounds of notifications. Changes within it are sent as one. */
const ROUND_MS = 50;

interface Open {
  readonly listener: Listener;
  readonly bytes: number;
  /** Set for an older client, which has one stream for its session. Without one, it goes by its caller. */
  readonly legacy?: { readonly session: string };
}

/** Who listens for what, and what has changed. */
export class Changes implements ChangeService {
  declare protected readonly server: Server;
  declare private readonly catalog: ChangingCatalog;
  declare private readonly topics: SessionTopics;
  declare protected open: Open[];
  declare private lastRound: number | undefined;
  declare private anyDue: boolean;
  /** What the subscriptions hold. */
  declare heldBytes: number;

  constructor(server: Server) {
    this.server = server;
    this.catalog = new ChangingCatalog(server.app.catalog);
    if (server.catalog.views) server.catalog.views.whole = this.catalog;
    else server.catalog = this.catalog;
    this.topics = new SessionTopics(server);
    this.open = [];
    this.anyDue = false;
    this.heldBytes = 0;
  }

  add(entry: Entry): void {
    for (const needed of [entry.kind.extension, entry.extension]) {
      if (needed === undefined || this.server.app.extensions.includes(needed)) continue;
      const missing = Object.keys(needed.capabilities ?? {}).join(", ");
      throw new Error(`The app has no ${missing}, so list "${entry.key}" under \`later\` in defineServer`);
    }
    this.put(entry, entry);
  }

  remove(entry: Entry): boolean {
    return this.put(entry, undefined);
  }

  resourceUpdated(uri: string): void {
    noteChange(this.server);
    if (this.open.length === 0) return;
    const { catalog, app } = this.server;
    const reads = (asker: Asker): boolean => app.extensions.some((one) => one.findResource?.(catalog, uri, asker));
    return this.publish(RESOURCE_UPDATED, uri, () => ({ uri }), catalog.views && reads);
  }

  publish(
    method: string,
    subject?: string,
    params?: () => Fields | undefined,
    mayHear?: (asker: Asker) => boolean,
  ): void {
    const topic = topicOf(method, subject);
    const wasDue = this.anyDue;
    for (const { listener } of this.open) {
      if (mayHear?.(listener) !== false && listener.offer(topic, params)) this.anyDue = true;
    }
    if (this.anyDue && !wasDue) this.server.pollIn(0);
  }

  attach(channel: Channel): void {
    const session = clientOf(channel);
    // A client that opens a second stream has lost its first.
    for (const { listener, legacy } of [...this.open]) {
      const same = listener.channel.root === channel.root || (isSession(session) && legacy?.session === session);
      if (legacy && same && listener.caller === channel.caller) this.drop(listener).end();
    }
    if (!channel.shared) this.server.service(Streams).hold(channel);
    const wants = (topic: string): boolean =>
      topic.startsWith(RESOURCE_UPDATED)
        ? this.topics.has(session, topic)
        : LISTS.some((list) => topic === topicOf(listChanged(list)));
    const listener = new Listener(channel, undefined, wants, () => channel.shared || channel.post("", 200));
    this.open.push({ listener, bytes: 0, legacy: { session } });
    if (!this.topics.isOlderThanBoot(session)) return;
    // The reboot may have brought new firmware.
    for (const list of LISTS)
      if (this.server.app.capabilities[list]) listener.offer(topicOf(listChanged(list)), undefined);
    this.anyDue = true;
    this.server.pollIn(0);
  }

  isAttached(channel: Channel): boolean {
    return this.open.some(
      ({ listener, legacy }) => legacy && listener.channel.root === channel.root && listener.caller === channel.caller,
    );
  }

  /** Starts a 2026 client's stream. Throws if there is no room. */
  listen(listener: Listener, topics: readonly string[]): void {
    const bytes = bytesOf(topics);
    this.makeRoom(bytes);
    this.server.service(Streams).hold(listener.channel);
    listener.channel.onListen?.();
    this.open.push({ listener, bytes });
    this.account();
  }

  drop(listener: Listener): Listener {
    const at = this.open.findIndex((open) => open.listener === listener);
    if (at < 0) return listener;
    const [{ legacy }] = this.open.splice(at, 1);
    if (!legacy || !listener.channel.shared) this.server.service(Streams).release(listener.channel, listener.caller);
    this.account();
    return listener;
  }

  subscribe(session: string, uri: string, wanted: boolean): void {
    const topic = topicOf(RESOURCE_UPDATED, uri);
    const grows = this.topics.has(session, topic) !== wanted && wanted !== this.topics.isOlderThanBoot(session);
    if (grows) {
      this.makeRoom(bytesOf([topic]), session);
      this.account();
      requireRoomToWait(this.server, bytesOf([topic]));
    }
    this.topics.set(session, topic, wanted);
    this.account();
  }

  poll(now: number): number {
    if (!this.anyDue) return Infinity;
    const since = this.lastRound === undefined ? ROUND_MS : elapsed(this.lastRound, now);
    if (since >= 0 && since < ROUND_MS) return ROUND_MS - since;
    this.lastRound = Time.ticks;
    this.anyDue = false;
    for (const { listener } of [...this.open]) if (!listener.flush()) this.anyDue = true;
    return this.anyDue ? ROUND_MS : Infinity;
  }

  hangUp(channel: Channel): void {
    this.open = this.open.filter(({ listener }) => listener.channel.root !== channel);
    this.account();
  }

  endSession(session: string): void {
    this.topics.forget(session);
    this.account();
    for (const { listener, legacy } of [...this.open]) if (legacy?.session === session) this.drop(listener).end();
  }

  close(): void {
    for (const { listener } of [...this.open]) {
      listener.flush();
      this.drop(listener).end();
    }
    while (this.topics.forgetOne(() => false));
    this.account();
  }

  private put({ kind, key }: Entry, entry: Entry | undefined): boolean {
    const { views } = this.server.catalog;
    const before = this.catalog.find(kind.list, key);
    const sees = (asker: Asker): boolean => [before, entry].some((one) => one && views!.shows(one, asker));
    if (!this.catalog.set(kind.list, key, entry)) return false;
    noteChange(this.server);
    this.publish(listChanged(kind.capability), undefined, undefined, views && sees);
    return true;
  }

  private account(): void {
    const bytes = this.open.reduce((sum, open) => sum + open.bytes, this.topics.bytes);
    account(this.server, this, bytes);
  }

  private makeRoom(bytes: number, asking?: string): void {
    const most = this.server.limits.maxSubscriptionBytes;
    const inUse = (session: string): boolean =>
      session === asking || this.open.some(({ legacy }) => legacy !== undefined && legacy.session === session);
    const streams = this.open.reduce((sum, open) => sum + open.bytes, bytes);
    while (streams + this.topics.bytes > most) {
      if (streams > most || !this.topics.forgetOne(inUse)) {
        this.account();
        throw invalidParams(`subscriptions would hold over ${most} bytes (maxSubscriptionBytes)`);
      }
    }
  }
}

function noteChange({ services }: Server): void {
  for (let at = services?.length ?? 0; at-- > 0;) services![at].changed?.();
}
