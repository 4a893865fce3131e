import type { App } from "../../src/app";
import type { Entry } from "../../src/catalog";
import type { Extension } from "../../src/extension";
import { changes } from "../../src/features/changes/index";
import { COMPLETION } from "../../src/features/completion";
import { logging } from "../../src/features/logging/index";
import { PROMPTS } from "../../src/features/prompts/index";
import { RESOURCE_METHODS } from "../../src/features/resources/methods";
import { deepFreeze } from "../../src/freeze";
import { DEFAULT_HEAP_BYTES } from "../../src/limits";
import { checkOptions, checkSingle } from "../../src/options";
import type { RunningServer, ServeOptions } from "../../src/serve";
import type { Server } from "../../src/server";
import { TOOLS } from "../../src/tool";
import type { Grant } from "./grants";
import type { Grants } from "./guest";
import { isPluginsExtension, type PluginsExtension } from "./host";
import { Library } from "./library";
import { PUSH_METHODS } from "./methods";
import { checkPublisher } from "./package";

export interface PluginOptions {
  /** By plugin, and under "*" for all, what `granted` gives it by name. A plugin has nothing else. */
  readonly grants?: Grants;
  /** The public keys of those whose plugins the owner may push. Without any, none can be pushed. */
  readonly publishers?: readonly string[];
  /** The plugins' share of the heap. The server's limits follow from the rest. The default is 24 KB. */
  readonly heapBytes?: number;
  /** How long the device may be blocked while a plugin is active, before it restarts. The default is 30 seconds. */
  readonly watchdogMs?: number;
}

/** With less, the head of a package would not fit into a message. */
const LEAST_SERVER_BYTES = 24 * 1024;

/**
 * Lets the app take plugins while it runs.
 *
 * @example defineServer({ name, version, extensions: [plugins({ publishers: [key], grants: { "*": { timers } } })] });
 */
export function plugins(options: PluginOptions = {}): Extension {
  checkOptions("plugins", options, ["heapBytes", "watchdogMs"], ["grants", "publishers"]);
  const { grants = {}, publishers = [], heapBytes = 24 * 1024, watchdogMs = 30_000 } = options;
  if (!Array.isArray(publishers)) throw new Error("plugins: publishers must be a list");
  publishers.forEach(checkPublisher);
  const pushes = publishers.length > 0;
  const own = grantsIn(grants).flatMap(({ extension }) => extension ?? []);
  return deepFreeze<PluginsExtension>({
    // Clients are told of every kind at the start, since any may come.
    needs: [TOOLS.extension, RESOURCE_METHODS, PROMPTS.extension, COMPLETION, changes, logging, ...own],
    addsEntries: true,
    reservedBytes: heapBytes,
    heapBytes: () => heapBytes,
    methods: pushes ? PUSH_METHODS : undefined,
    start: pushes ? start : undefined,
    check,
    prepare,
    watchdogMs,
    grants,
    publishers,
  });
}

function grantsIn(grants: Grants): Grant[] {
  const all = Object.entries(grants).flatMap(([plugin, named]) =>
    Object.entries(named ?? {}).map(([name, grant]) => {
      if (typeof grant?.open === "function") return grant;
      throw new Error(`plugins: the grant "${name}" of "${plugin}" must be timers, deviceLog, pin(…) or httpGet(…)`);
    }),
  );
  return [...new Set(all)];
}

function check(app: App, entries: readonly Entry[]): void {
  checkSingle(app, "plugins", isPluginsExtension);
  const own = app.extensions.find(isPluginsExtension)!;
  const parts = grantsIn(own.grants).flatMap(({ entry }) => entry ?? []);
  // A part may be both served and granted.
  const all = [...entries, ...parts.filter((part) => !entries.includes(part))];
  for (let at = entries.length; at < all.length; at++) all[at].checkAmong?.(all.slice(0, at), all);
}

function prepare({ app }: Server, { heapBytes = DEFAULT_HEAP_BYTES }: ServeOptions): void {
  const { reservedBytes } = app.extensions.find(isPluginsExtension)!;
  if (heapBytes - reservedBytes >= LEAST_SERVER_BYTES) return;
  const rest = `less than ${LEAST_SERVER_BYTES} of ${heapBytes} bytes`;
  throw new Error(`plugins: a share of ${reservedBytes} leaves the server ${rest}. Lower its heapBytes.`);
}

function start(server: RunningServer): void {
  (server as Server).service(Library).boot();
}
