import { codeFormat, liveBytes, noteActive, type PluginCode } from "mcp-xs/plugin-native";
import Time from "time";
import Timer from "timer";
import type { Entry } from "../../src/catalog";
import { describe, quote, RpcError } from "../../src/errors";
import type { Extension } from "../../src/extension";
import { findResource } from "../../src/features/resources/read";
import { handled } from "../../src/request";
import type { Server, Service } from "../../src/server";
import { elapsed } from "../../src/transport";
import { FAILED, NO_ROOM } from "./codes";
import { Guest, type Grants, type Host, type Source } from "./guest";

export interface PluginsExtension extends Extension {
  readonly reservedBytes: number;
  readonly watchdogMs: number;
  readonly grants: Grants;
  readonly publishers: readonly string[];
}

export function isPluginsExtension(extension: Extension): extension is PluginsExtension {
  return extension.addsEntries === true && "publishers" in extension;
}

/** How often it looks whether an old version's last call has ended. */
const RETIRING_MS = 25;
/** How long a plugin waits for calls to end and free its memory. */
const WAIT_MS = 2000;
/** How long after its code last ran a plugin is still blamed for a crash. */
const ACTIVE_MS = 5000;

/** What loading takes for a moment, beyond what stays. It comes from the server's share. */
const LOADING_BYTES = 8192;

/** About what code of this size takes of the heap. A mod is twice as long as its script. */
function estimate(codeBytes: number): number {
  return 2048 + Math.ceil(codeBytes * (codeFormat() === "script" ? 3 : 1.5));
}

/** The plugins that are loaded, within their share of the heap. */
export class PluginHost implements Service, Host {
  declare readonly server: Server;
  declare readonly settings: PluginsExtension;
  declare readonly serving: Guest[];
  /** Versions that have been replaced or removed, and still have calls in progress. */
  declare private retiring: Guest[];
  /** What plugins' names take, which only a restart frees. */
  declare private nameBytes: number;
  /** The last install, which the next waits for. */
  declare private last: Promise<unknown> | undefined;
  declare private active: Guest | undefined;
  declare private activeAt: number;
  declare private closed: boolean | undefined;

  constructor(server: Server) {
    this.server = server;
    this.settings = server.app.extensions.find(isPluginsExtension)!;
    this.serving = [];
    this.retiring = [];
    this.nameBytes = 0;
  }

  get grants(): Grants {
    return this.settings.grants;
  }

  get freeBytes(): number {
    const used = this.serving.reduce((sum, { bytes }) => sum + bytes, this.nameBytes + this.retiringBytes);
    return this.settings.reservedBytes - used;
  }

  get retiringBytes(): number {
    return this.retiring.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  /** Throws unless code of this size could be loaded, given that `moreBytes` come free. */
  requireRoom(codeBytes: number, moreBytes = 0): void {
    const needed = estimate(codeBytes);
    if (needed > this.freeBytes + moreBytes)
      throw noRoom(`its ${codeBytes} bytes of code need about ${needed}`, this.freeBytes);
  }

  /**
   * Loads and starts a plugin, calls `commit`, and then serves it in place of the one from the same source. If any step
   * fails, nothing has changed. `read` gives its code when its turn has come.
   */
  install(source: Source, codeBytes: number, read: () => PluginCode, commit?: () => void): Promise<Guest> {
    // From a job of its own, where loading has the whole of both stacks.
    const attempt = (): Promise<Guest> => this.replace(new Guest(this, source), codeBytes, read, commit);
    const installed = (this.last ?? Promise.resolve()).then(attempt);
    const forget = (): void => void (this.last === last && (this.last = undefined));
    const last = (this.last = installed.then(forget, forget));
    return handled(installed);
  }

  /** Stops serving the plugin from this source, and returns it. */
  remove(origin: string): Guest | undefined {
    const old = this.from(origin);
    if (old === undefined) return undefined;
    this.serving.splice(this.serving.indexOf(old), 1);
    for (const entry of old.entries) if (this.entryLike(entry) === entry) this.server.remove(entry);
    this.retiring.push(old);
    this.server.pollIn(0);
    return old;
  }

  from(origin: string): Guest | undefined {
    return this.serving.find(({ source }) => source.origin === origin);
  }

  onActive(guest: Guest): void {
    this.activeAt = Time.ticks;
    if (this.active === guest) return;
    this.active = guest;
    this.server.pollIn(this.feedWatchdog());
  }

  poll(now: number): number {
    this.stopIdle();
    const next = this.retiring.length > 0 ? RETIRING_MS : Infinity;
    if (this.active === undefined) return next;
    const left = this.hasCalls(this.active) || this.last ? ACTIVE_MS : ACTIVE_MS - elapsed(this.activeAt, now);
    if (left > 0) return Math.min(next, left, this.feedWatchdog());
    this.forgetActive();
    return next;
  }

  close(): void {
    this.closed = true;
    for (const guest of [...this.retiring.splice(0), ...this.serving.splice(0)]) guest.stop(undefined);
    this.forgetActive();
  }

  private async replace(guest: Guest, codeBytes: number, read: () => PluginCode, commit?: () => void): Promise<Guest> {
    try {
      // Held while it waits, or new requests would take whatever comes free.
      this.server.hold(LOADING_BYTES);
      for (let waited = 0; !this.isReady(codeBytes) && waited < WAIT_MS; waited += RETIRING_MS)
        await pause(RETIRING_MS);
      this.server.hold(-LOADING_BYTES);
      await this.begin(guest, codeBytes, read);
      // Others may have taken a name while it started.
      this.checkNames(guest);
      if (this.closed) throw new Error("the server has stopped");
      commit?.();
    } catch (thrown) {
      this.stop(guest);
      throw thrown instanceof RpcError && thrown.code === NO_ROOM ? thrown : new RpcError(FAILED, describe(thrown));
    }
    // The new entries take the old ones' places first, so that none is ever missing.
    for (const entry of guest.entries) this.server.add(entry);
    this.remove(guest.source.origin);
    this.serving.push(guest);
    return guest;
  }

  /** False while waiting may free what it needs. */
  private isReady(codeBytes: number): boolean {
    this.stopIdle();
    return this.server.makeRoom(0) && (this.retiring.length === 0 || estimate(codeBytes) <= this.freeBytes);
  }

  private begin(guest: Guest, codeBytes: number, read: () => PluginCode): Promise<void> | undefined {
    this.requireRoom(codeBytes);
    if (!this.server.hasRoom(LOADING_BYTES)) throw new RpcError(NO_ROOM, "requests hold the memory that loading needs");
    const code = read();
    let before: number;
    try {
      const nameBytes = code.newNameBytes();
      this.takeNames(nameBytes);
      before = liveBytes() + nameBytes;
      guest.load(code, this.roomSince(before));
    } finally {
      code.close();
    }
    this.checkNames(guest);
    const starting = guest.start();
    // Starting may fail while it is measured, and that has to be handled by then.
    if (starting) handled(starting);
    guest.bytes = Math.max(0, liveBytes() - before);
    if (guest.bytes > this.freeBytes) throw noRoom(`it takes ${guest.bytes}`, this.freeBytes);
    return starting;
  }

  /** What throws unless a plugin that began to load with this many bytes live has room for so many more. */
  private roomSince(before: number): (moreBytes: number) => void {
    return (moreBytes) => {
      const needed = liveBytes() - before + moreBytes - LOADING_BYTES;
      if (needed > this.freeBytes) throw noRoom(`loading it needs about ${needed}`, this.freeBytes);
    };
  }

  private takeNames(bytes: number): void {
    const left = Math.min((this.settings.reservedBytes >> 2) - this.nameBytes, this.freeBytes);
    if (bytes > left) {
      const reason = `its new property names would take ${bytes} bytes for good, and ${left} are left for names`;
      throw new RpcError(NO_ROOM, `${reason}. A restart frees those of plugins that have gone.`);
    }
    this.nameBytes += bytes;
  }

  private checkNames(guest: Guest): void {
    const old = this.from(guest.source.origin);
    if (this.serving.some((other) => other !== old && other.name === guest.name))
      throw new Error(`another plugin is named ${quote(guest.name)}`);
    const { catalog, app } = this.server;
    for (const entry of guest.entries) {
      const { kind, key } = entry;
      const rival =
        app.definition.later?.find((later) => later.kind === kind && later.key === key) ??
        // A resource would also take its URI from a template.
        (kind.list === "resources" ? findResource(catalog, key)?.entry : this.entryLike(entry));
      if (rival && !old?.entries.includes(rival)) throw new Error(`the name ${quote(key)} is already taken`);
    }
  }

  private entryLike({ kind, key }: Entry): Entry | undefined {
    return this.server.catalog.find(kind.list, key);
  }

  private hasCalls({ entries = [] }: Guest): boolean {
    // An agent's constraints make a copy of a tool, which refers to it as `free`.
    const runs = (target: Partial<Entry & { free: Entry }>): boolean =>
      entries.includes(target.free ?? (target as Entry));
    return this.server.calls?.list.some(({ target }) => target !== undefined && runs(target)) === true;
  }

  private stopIdle(): void {
    for (const guest of this.retiring.filter((one) => !this.hasCalls(one))) {
      this.retiring.splice(this.retiring.indexOf(guest), 1);
      this.stop(guest);
    }
  }

  private stop(guest: Guest): void {
    guest.stop([...this.serving, ...this.retiring].find(({ name }) => name === guest.name));
    // Neither may keep it.
    this.server.expectNames(this.server.app.likelyNames);
    if (this.active === guest) this.forgetActive();
  }

  /** Notes the active plugin anew, and returns when that is next due. */
  private feedWatchdog(): number {
    const { watchdogMs } = this.settings;
    const dueMs = Math.min(ACTIVE_MS, watchdogMs);
    noteActive(this.active!.source.id ?? 0, dueMs + watchdogMs);
    return dueMs;
  }

  private forgetActive(): void {
    this.active = undefined;
    noteActive(0, 0);
  }
}

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => void Timer.set(() => resolve(), ms));
}

function noRoom(reason: string, freeBytes: number): RpcError {
  const remedy = "Remove a plugin first, or raise plugins({ heapBytes }).";
  return new RpcError(NO_ROOM, `${reason} bytes of the heap, and ${freeBytes} are free for plugins. ${remedy}`);
}
