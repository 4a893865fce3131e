import type { PluginCode } from "mcp-xs/plugin-native";
import Timer from "timer";
import { DeclaredCatalog, type Entry } from "../../src/catalog";
import { describe, quote, RpcError } from "../../src/errors";
import { definePlugin, type PluginDefinition, type PluginGlobal } from "../../src/features/plugin";
import { findResource } from "../../src/features/resources/read";
import { deepFreeze } from "../../src/freeze";
import type { Request } from "../../src/request";
import * as table from "../../src/schema/keywords/table";
import type { Server } from "../../src/server";
import { report } from "../report";
import { GuestContext, GuestServer } from "./context";
import { entriesOf, type Schemas } from "./entries";
import { furnish } from "./globals";
import type { Grant, Grantee } from "./grants";

/** A plugin's schemas may use any keyword. */
const KEYWORDS: object = deepFreeze({ ...table });

const START_MS = 5000;
/** What making one entry takes for a moment. */
const ENTRY_WORK_BYTES = 3072;
const MAX_LINE_CHARS = 200;

/** What a plugin's bundle is given. Stored plugins depend on its names, and on the form of a compiled schema. */
export interface BundleGlobal extends PluginGlobal {
  readonly keywords: object;
  readonly RpcError: typeof RpcError;
  /**
   * Called first, so that the grants are known when the plugin's own code runs. It throws if there is no room for what
   * its definitions and entries will take.
   */
  identify(name: string, entryBytes: number): void;
  define(plugin: PluginDefinition, schemas: Schemas): void;
}

/** By plugin, and under "*" for all. */
export type Grants = Readonly<Record<string, Readonly<Record<string, Grant>> | undefined>>;

export interface Host {
  readonly server: Server;
  readonly grants: Grants;
  /** Its code is about to run. */
  onActive(guest: Guest): void;
}

/** Where a plugin came from. A plugin replaces only the one from the same place. */
export interface Source {
  readonly origin: string;
  /** Set for one that is kept in flash, to be noted while it is active. */
  readonly id?: number;
  /** What its signature says it is. */
  readonly name?: string;
  readonly version?: string;
}

/** One version of a plugin, in its compartment. */
export class Guest implements Grantee {
  declare name: string;
  declare version: string;
  declare entries: Entry[];
  /** What loading and starting it took of the heap. */
  declare bytes: number;
  declare readonly source: Source;
  declare private readonly host: Host;
  declare private hooks: Pick<PluginDefinition, "start" | "stop">;
  /** Undefined once it has stopped. */
  declare private releases: (() => void)[] | undefined;
  /** What runs when no version of the plugin is left, by what it concerns. */
  declare private lastReleases: Map<object, () => void> | undefined;
  declare private opened: Map<string, unknown> | undefined;
  declare private started: boolean;

  constructor(host: Host, source: Source) {
    this.host = host;
    this.source = source;
    this.releases = [];
    this.bytes = 0;
    this.started = false;
  }

  get server(): Server {
    return this.host.server;
  }

  /** Runs the plugin's module, and makes its entries. */
  load(code: PluginCode, requireRoom: (moreBytes: number) => void): void {
    const given: [PluginDefinition, Schemas][] = [];
    const mcpXs: BundleGlobal = {
      keywords: KEYWORDS,
      RpcError,
      identify: (name, entryBytes) => {
        if (this.name !== undefined) return;
        this.name = this.source.name ?? `${name}`;
        requireRoom(entryBytes);
      },
      granted: (name) => this.granted(`${name}`),
      define: (...parts) => void given.push(parts),
    };
    this.host.onActive(this);
    code.run((global) => furnish(global, mcpXs));
    // Taken out, since the compartment keeps the list.
    const [plugin, schemas] = given.pop() ?? [];
    if (plugin === undefined) throw new Error("it defines no plugin");
    const { name, version, start, stop } = definePlugin({ ...plugin });
    if (name !== this.name || version !== (this.source.version ?? version))
      throw new Error("it is not the plugin that was signed");
    this.version = version;
    this.hooks = { start, stop };
    this.entries = this.entriesOf(plugin, schemas!, () => requireRoom(ENTRY_WORK_BYTES));
  }

  /** Calls its start hook. If that goes on, it returns a promise that settles in time. */
  start(): Promise<void> | undefined {
    const { start } = this.hooks;
    const outcome = start?.(new GuestServer(this));
    if (!(outcome instanceof Promise)) return void (this.started = true);
    return new Promise((resolve, reject) => {
      const timer = Timer.set(() => reject(new Error(`its start did not end within ${START_MS} ms`)), START_MS);
      const settle = (how: (value: never) => void, value: unknown): void => {
        Timer.clear(timer);
        how(value as never);
      };
      Promise.prototype.then.call(
        outcome,
        () => settle(resolve, void (this.started = true)),
        (thrown) => settle(reject, thrown),
      );
    });
  }

  /** `heir` is another version of the plugin, which lives on. */
  stop(heir: Guest | undefined): void {
    if (this.started && this.hooks.stop) this.callBack(this.hooks.stop);
    const releases = this.releases ?? [];
    this.releases = this.opened = undefined;
    for (const release of releases) release();
    this.lastReleases?.forEach((release, subject) => (heir ? heir.onRemoved(subject, release) : release()));
  }

  resourceUpdated(uri: string): void {
    if (findResource(new DeclaredCatalog(this.entries), uri) === undefined)
      throw new Error(`${quote(uri)} is none of this plugin's resources`);
    if (this.isRunning) this.server.resourceUpdated(uri);
  }

  get isRunning(): boolean {
    return this.releases !== undefined;
  }

  requireRunning(): void {
    if (!this.isRunning) throw new Error("the plugin has stopped");
  }

  callBack(callback: () => unknown): void {
    this.host.onActive(this);
    const complain = (thrown: unknown): void => this.print(`threw ${describe(thrown)}`);
    try {
      const outcome = callback();
      if (outcome instanceof Promise) outcome.then(undefined, complain);
    } catch (thrown) {
      complain(thrown);
    }
  }

  onStop(release: () => void): void {
    this.releases!.push(release);
  }

  onRemoved(subject: object, release: () => void): void {
    (this.lastReleases ??= new Map()).set(subject, release);
  }

  print(text: string): void {
    // As JSON, so that it stays one line and cannot pass for one of the board's own.
    const line = (this.server.guard?.redact(text) ?? text).slice(0, MAX_LINE_CHARS);
    report(`plugin ${this.name}: ${JSON.stringify(line).slice(1, -1)}`);
  }

  /** A function of its own, so that the closure holds nothing of `load`'s. */
  private entriesOf(plugin: PluginDefinition, schemas: Schemas, beforeEach: () => void): Entry[] {
    const entries = entriesOf(plugin, schemas, beforeEach, (request) => {
      this.host.onActive(this);
      return new GuestContext(request as Request, this);
    });
    // It throws if two have the same name.
    new DeclaredCatalog(entries);
    return entries;
  }

  private granted(name: string): unknown {
    this.requireRunning();
    const opened = (this.opened ??= new Map());
    if (!opened.has(name)) {
      const { grants } = this.host;
      const grant = own(own(grants, this.name), name) ?? own(grants["*"], name);
      if (grant === undefined) throw new Error(`the app does not grant it ${quote(name)}`);
      opened.set(name, grant.open(this));
    }
    return opened.get(name);
  }
}

/** A search, since looking a name up would keep it for good. */
function own<Value>(record: Readonly<Record<string, Value>> | undefined, name: string): Value | undefined {
  return Object.entries(record ?? {}).find(([key]) => key === name)?.[1];
}
