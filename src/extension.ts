import type { App } from "./app";
import type { Asker, Catalog, Entry } from "./catalog";
import type { Channel } from "./channel";
import type { Layer } from "./layers";
import type { Fields } from "./message";
import type { Request, Result } from "./request";
import type { RunningServer, ServeOptions } from "./serve";
import type { Server, Service, ServiceClass } from "./server";

/** An entry of the handler registry. A name that starts with "notifications/" is that of a notification. */
export interface Method {
  readonly name: string;
  /** Set if only one side of the 2026 revision has the method. */
  readonly era?: "modern" | "legacy";
  /** Returns the result, or undefined if it has taken on the request and will answer it itself. */
  handle(request: Request): Result | Promise<Result> | undefined;
}

/** A set of methods and what advertises them. The built-in features are extensions too. */
export interface Extension extends Layer {
  /** An id such as "com.example/pump", to be advertised under `capabilities.extensions` with `settings`. */
  readonly id?: string;
  readonly settings?: Fields;
  /** Set if only clients of the 2026 revision are told of it. */
  readonly era?: "modern";
  readonly methods?: readonly Method[];
  /** Server capabilities to advertise, such as `{ logging: {} }`. */
  readonly capabilities?: Readonly<Record<string, Fields>>;
  /** What to add to capabilities that something else advertises. */
  readonly refinements?: Readonly<Record<string, Fields>>;
  /** Other extensions that it brings with it. */
  readonly needs?: readonly Extension[];
  /** Set if it serves entries that the build cannot know of. */
  readonly addsEntries?: boolean;
  /** The agents for which `serve` may be given tokens. */
  readonly agents?: readonly string[];
  /** Runs at build time, and throws if the extension does not fit the app, with these entries and its `later` ones. */
  check?(app: App, entries: readonly Entry[]): void;
  /** Throws if it cannot work with these tokens and passwords. It runs in `serve`, and in `mcp-xs build`. */
  checkSecrets?(options: ServeOptions): void;
  /** About how much of the heap it takes for good and while it works. The limits follow from what is left. */
  heapBytes?(options: ServeOptions): number;
  /** Runs before any transport opens. */
  prepare?(server: Server, options: ServeOptions): void;
  /** Runs when the server starts. */
  start?(server: RunningServer): void;
  /** Adds a list of subjects, under `field`, to the filter of `subscriptions/listen`. */
  readonly subscription?: {
    readonly field: string;
    readonly method: string;
    /** The subjects that the client may hear of. */
    accept(request: Request, subjects: readonly string[]): readonly string[];
  };
  /** Whether a caller can read a URI, from the extension that serves resources. */
  findResource?(catalog: Catalog, uri: string, asker: Asker): object | undefined;
  /** The service behind `server.add`, `remove` and `resourceUpdated`. */
  readonly Changes?: ServiceClass<ChangeService>;
}

export interface ChangeService extends Service {
  add(entry: Entry): void;
  remove(entry: Entry): boolean;
  resourceUpdated(uri: string): void;
  /** Tells those who listen for a notification. `params` runs when it is sent; returning nothing withdraws it. */
  publish(method: string, subject?: string, params?: () => Fields | undefined): void;
  /** Sends an older client's notifications on this channel from now on. Throws if there is no room. */
  attach(channel: Channel): void;
}
