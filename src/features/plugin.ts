// What a plugin's own file imports. In the bundle that a device loads, cli/plugins/guest-api.ts takes its place.
import type { Entry } from "../catalog";
import { checkDefinition } from "../definition";

/** What a plugin may do with the server. */
export interface PluginServer {
  /** Tells the clients that subscribed to one of the plugin's own resources to read it again. */
  resourceUpdated(uri: string): void;
}

export interface PluginDefinition {
  /** Up to 32 small letters, digits and hyphens. The app grants by it. */
  readonly name: string;
  /** Three numbers, such as "1.2.0". A device refuses one that is older than the last it had. */
  readonly version: string;
  readonly tools?: readonly Entry[];
  /** Resources and resource templates. */
  readonly resources?: readonly Entry[];
  readonly prompts?: readonly Entry[];
  /** Runs before this version serves, and while the old one still does. If it throws, the old one stays. */
  start?(server: PluginServer): void | Promise<void>;
  /** Runs once it is replaced or removed, and its last call has ended. Its timers are cleared afterwards. */
  stop?(): void;
}

/** What a plugin gets for `timers`. */
export interface Timers {
  /** Returns a function that cancels it. */
  set(callback: () => unknown, ms: number): () => void;
  repeat(callback: () => unknown, ms: number): () => void;
}

/** What a plugin gets for `deviceLog`. */
export type DeviceLog = (text: string) => void;

/** What a plugin gets for `pin` of an input: the reading that its tool would return. */
export interface InputPin<Reading = { value: number }> {
  read(): Reading;
}

/** What a plugin gets for `pin` of an output. It takes the argument of its tool, and returns the state in words. */
export interface OutputPin {
  write(level: boolean | number): string;
}

/** What a plugin gets for `httpGet`. Each rejects unless the status is 2xx. */
export interface HttpGet {
  /** `path` begins with "/". Encode what a client gave with `encodeURIComponent`. */
  text(path: string): Promise<string>;
  /** Keeps only the members with these names, at every depth, since XS keeps each name that it sees for good. */
  json(path: string, names: readonly string[]): Promise<unknown>;
}

/** The one global that a plugin's compartment has beyond the language's. */
export interface PluginGlobal {
  granted(name: string): unknown;
}

const NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789-";

/**
 * Declares a plugin. Its file exports the result as its default.
 *
 * @example export default definePlugin({ name: "greeter", version: "1.0.0", tools: [greet] });
 */
export function definePlugin(definition: PluginDefinition): PluginDefinition {
  const optional = ["tools", "resources", "prompts", "start", "stop"];
  checkDefinition("definePlugin", definition, { name: "string", version: "string" }, optional);
  checkIdentity(definition.name, definition.version);
  return definition;
}

export function checkIdentity(name: string, version: string): void {
  if (name === "" || name.length > 32 || [...name].some((character) => !NAME_CHARACTERS.includes(character))) {
    throw new Error("a plugin's name is up to 32 small letters, digits and hyphens");
  }
  const numbers = version.split(".", 4);
  if (numbers.length !== 3 || numbers.some((number) => `${+number & 0xffff}` !== number)) {
    throw new Error('a plugin\'s version is three numbers up to 65535, such as "1.2.0"');
  }
}

/**
 * What the app has granted the plugin under this name. Throws if there is nothing. Called at the top of the file,
 * it keeps the plugin from loading where it could not work.
 *
 * @example const timers = granted<Timers>("timers");
 */
export function granted<Granted>(name: string): Granted {
  return (globalThis as unknown as { mcpXs: PluginGlobal }).mcpXs.granted(name) as Granted;
}
