import { DeclaredCatalog, withCompanions, type Catalog, type Entry } from "./catalog";
import { checkDefinition, type Icon } from "./definition";
import type { Extension, Method } from "./extension";
import { deepFreeze } from "./freeze";
import { prewritten, toJson, type RawJson } from "./json/writer";
import { joinLayers, type Hooks } from "./layers";
import { LIFECYCLE } from "./lifecycle";
import { DEFAULT_LIMITS, type Limits } from "./limits";
import { checkCacheHints, type CacheHints } from "./list";
import { fieldNames, type Fields } from "./message";
import type { RunningServer } from "./serve";
import { SERVER_INFO_KEY } from "./versions";

interface Implementation {
  readonly name: string;
  readonly version: string;
  readonly title?: string;
  readonly description?: string;
  readonly websiteUrl?: string;
  readonly icons?: readonly Icon[];
}

/** `ttlMs` and `cacheScope` are those of the lists and of `server/discover`. */
export interface ServerDefinition extends Implementation, CacheHints {
  /** Advice to the model on using this device. */
  readonly instructions?: string;
  readonly tools?: readonly Entry[];
  /** Resources and resource templates. */
  readonly resources?: readonly Entry[];
  readonly prompts?: readonly Entry[];
  /** Tools, resources and prompts that are not served until `server.add`, so that their kind is advertised. */
  readonly later?: readonly Entry[];
  /** Methods to add, or to serve in place of built-in ones. */
  readonly methods?: readonly Method[];
  readonly extensions?: readonly Extension[];
  /** The origins of web pages that may use the device, such as "https://panel.example.com". */
  readonly allowedOrigins?: readonly string[];
  /** Single limits to set otherwise. */
  readonly limits?: Partial<Limits>;
  /** Runs when serving starts. Timers and I/O begin here, since the app's module loads at build time. */
  start?(server: RunningServer): void;
}

type Registry = ReadonlyMap<string, Method["handle"]>;

interface Identity {
  readonly info: string;
  readonly resultEnd: string;
}

/** What a device offers. It never changes, so it can stay in flash. */
export interface App extends Identity, CacheHints, Hooks {
  readonly name: string;
  readonly definition: ServerDefinition;
  readonly implementation: Implementation;
  readonly writtenImplementation: RawJson;
  readonly instructions: string | undefined;
  readonly capabilities: Readonly<Record<string, Fields>>;
  /** Those, and the ones that revisions before 2026 know, as they are sent. */
  readonly modernCapabilities: RawJson;
  readonly legacyCapabilities: RawJson;
  readonly catalog: Catalog;
  readonly modern: Registry;
  readonly legacy: Registry;
  readonly notifications: Registry;
  readonly likelyNames: readonly string[];
  readonly allowedOrigins: readonly string[];
  readonly limits: Partial<Limits> | undefined;
  readonly extensions: readonly Extension[];
  readonly Changes: Extension["Changes"];
}

/**
 * Declares what a device offers. An app's module exports the result as its default.
 *
 * @example export default defineServer({ name: "greenhouse", version: "1.0.0", tools: [setFan] });
 */
export function defineServer(definition: ServerDefinition): App {
  checkServer(definition);
  const { name, version, title, description, websiteUrl, icons, methods, start } = definition;
  const { tools = [], resources = [], prompts = [], later = [], allowedOrigins = [] } = definition;
  const entries = [...tools, ...resources, ...prompts].flatMap(withCompanions);
  const all = [...entries, ...later.flatMap(withCompanions)];
  const features = all.flatMap(featuresOf);
  all.forEach((entry, at) => entry.checkAmong?.(all.slice(0, at), all));
  // Later ones replace the methods of earlier ones.
  const listed = (definition.extensions ?? []).flatMap(withNeeds);
  const extensions = [...new Set<Extension>([LIFECYCLE, ...features, ...listed, { methods, start }])];
  const implementation = { name, version, title, description, websiteUrl, icons };
  const capabilities = capabilitiesOf(extensions);
  const app: App = deepFreeze({
    ...registriesOf(extensions),
    ...joinLayers(extensions),
    ...describeServer(implementation),
    name,
    implementation,
    writtenImplementation: prewritten(implementation),
    instructions: definition.instructions,
    capabilities,
    modernCapabilities: prewritten(capabilities),
    legacyCapabilities: prewritten(capabilitiesOf(extensions.filter(({ era }) => era === undefined))),
    catalog: new DeclaredCatalog(entries),
    likelyNames: (tools[0] as { names?: readonly string[] } | undefined)?.names ?? fieldNames(),
    allowedOrigins: allowedOrigins.map(toOrigin),
    limits: definition.limits,
    ttlMs: definition.ttlMs,
    cacheScope: definition.cacheScope,
    extensions,
    definition,
    Changes: extensions.find((extension) => extension.Changes)?.Changes,
  });
  for (const extension of extensions) extension.check?.(app, all);
  return app;
}

export function describeServer(implementation: Implementation): Identity {
  // Every reply carries this, so it leaves out what only discovery needs.
  const brief = toJson({ name: implementation.name, version: implementation.version });
  return { info: brief, resultEnd: `,"resultType":"complete","_meta":{"${SERVER_INFO_KEY}":${brief}}}}` };
}

function checkServer(definition: ServerDefinition): void {
  checkDefinition("defineServer", definition, { name: "string", version: "string" }, [
    ...["title", "description", "websiteUrl", "icons", "instructions", "tools", "resources", "prompts", "later"],
    ...["methods", "extensions", "allowedOrigins", "limits", "ttlMs", "cacheScope", "start"],
  ]);
  checkCacheHints(definition, "defineServer");
  checkDefinition("defineServer: limits", definition.limits ?? {}, {}, Object.keys(DEFAULT_LIMITS));
}

function featuresOf(entry: Entry): Extension[] {
  if (entry?.kind) return entry.extension ? [entry.kind.extension, entry.extension] : [entry.kind.extension];
  throw new Error("defineServer: make each tool, resource and prompt with tool(), resource() or prompt()");
}

function withNeeds(extension: Extension): Extension[] {
  if (typeof extension === "object") return [...(extension.needs ?? []), extension];
  throw new Error("defineServer: an extension that takes options has to be called, as in `extensions: [audit()]`");
}

function registriesOf(extensions: readonly Extension[]): Pick<App, "modern" | "legacy" | "notifications"> {
  const registries = { modern: new Map(), legacy: new Map(), notifications: new Map() };
  for (const { name, era, handle } of extensions.flatMap((extension) => extension.methods ?? [])) {
    if (name.startsWith("notifications/")) {
      registries.notifications.set(name, handle);
      continue;
    }
    if (era !== "legacy") registries.modern.set(name, handle);
    if (era !== "modern") registries.legacy.set(name, handle);
  }
  return registries;
}

function capabilitiesOf(extensions: readonly Extension[]): Record<string, Fields> {
  const merged: Record<string, Fields> = {};
  for (const { id, settings = {}, capabilities = {} } of extensions) {
    for (const [name, value] of Object.entries(capabilities)) merged[name] = { ...merged[name], ...value };
    if (id !== undefined) merged.extensions = { ...merged.extensions, [id]: settings };
  }
  for (const { refinements = {} } of extensions) {
    for (const [name, value] of Object.entries(refinements)) if (merged[name]) Object.assign(merged[name], value);
  }
  return merged;
}

/** An origin as a browser sends it, from one as people type it. */
function toOrigin(typed: string): string {
  let origin = typed.trim().toLowerCase();
  if (origin.endsWith("/")) origin = origin.slice(0, -1);
  const [scheme, host] = origin.split("://");
  if (!scheme || !host || host.includes("/") || host.includes("*")) {
    throw new Error(`allowedOrigins: "${typed}" is not an origin. Write it like "https://panel.example.com".`);
  }
  const usualPort = scheme === "https" ? ":443" : ":80";
  return origin.endsWith(usualPort) ? origin.slice(0, -usualPort.length) : origin;
}
