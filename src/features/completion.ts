import type { Entry } from "../catalog";
import type { Context } from "../context";
import { invalidParams, quote } from "../errors";
import type { Extension } from "../extension";
import { deepFreeze } from "../freeze";
import { fieldNames, isFields, type Fields } from "../message";
import { resultOf, type Request, type Result } from "../request";

/**
 * The values to suggest for an argument. A list is narrowed to those that start with what was typed. A function
 * gets what was typed and the arguments already chosen, and does its own narrowing.
 */
export type Completer<Name extends string = string> =
  | readonly string[]
  | ((
      typed: string,
      chosen: Partial<Record<Name, string>>,
      context: Context,
    ) => readonly string[] | Promise<readonly string[]>);

/** An entry with arguments: a prompt or a resource template. */
export interface Completable extends Entry {
  readonly argumentNames: readonly string[];
  readonly completers: ReadonlyMap<string, Completer>;
  readonly completionNames: readonly string[];
}

const MAX_VALUES = 100;
const NAMES = fieldNames("ref", "type", "uri", "argument", "value");

export const COMPLETION: Extension = deepFreeze({
  capabilities: { completions: {} },
  methods: [{ name: "completion/complete", handle: complete }],
});

/** The fields that make an entry completable. Completion is advertised only if some entry has a completer. */
export function completable(
  owner: string,
  argumentNames: readonly string[],
  complete: object = {},
): Omit<Completable, "kind" | "key" | "listing"> {
  const completers = new Map<string, Completer>(Object.entries(complete));
  for (const name of completers.keys()) {
    if (!argumentNames.includes(name)) throw new Error(`${owner}: complete has "${name}", which is not an argument`);
  }
  return {
    argumentNames: Object.freeze(argumentNames),
    completers,
    completionNames: fieldNames("context", "arguments", ...argumentNames),
    extension: completers.size ? COMPLETION : undefined,
  };
}

/** The arguments of these names that are given. Throws unless they are strings. */
export function pickStrings(given: unknown, names: readonly string[]): Record<string, string> {
  const picked: Record<string, string> = {};
  if (given === undefined || given === null) return picked;
  if (!isFields(given)) throw invalidParams('"arguments" must be an object');
  for (const name of names) {
    const value = Object.hasOwn(given, name) ? given[name] : undefined;
    if (typeof value === "string") picked[name] = value;
    else if (value !== undefined && value !== null) throw invalidParams(`argument "${name}" must be a string`);
  }
  return picked;
}

function complete(request: Request): Result | undefined {
  const { ref, argument } = request.fields(NAMES);
  const entry = entryOf(request, ref);
  const { name, value = "" } = isFields(argument) ? argument : ({} as Fields);
  if (typeof name !== "string" || typeof value !== "string") {
    throw invalidParams('"argument" must have a string "name" and "value"');
  }
  const completer = entry.completers?.get(name) ?? [];
  if (typeof completer !== "function") {
    const typed = value.length > 256 ? value : value.toLowerCase();
    return toResult(completer.filter((candidate) => candidate.toLowerCase().startsWith(typed)));
  }
  const context = request.fields(entry.completionNames!).context as Fields | undefined;
  const chosen = pickStrings(context?.arguments, entry.argumentNames!);
  request.begin(entry as Entry);
  return resultOf(request, completer(value, chosen, request), toResult);
}

function entryOf(request: Request, ref: unknown): Partial<Completable> {
  const { type, name, uri } = isFields(ref) ? ref : ({} as Fields);
  const key = type === "ref/prompt" ? name : type === "ref/resource" ? uri : undefined;
  if (typeof key !== "string") throw invalidParams('"ref" must name a prompt or a resource');
  const { catalog } = request.server;
  const entry =
    type === "ref/prompt"
      ? catalog.find("prompts", key, request)
      : (catalog.find("resourceTemplates", key, request) ?? catalog.find("resources", key, request));
  if (entry === undefined) throw invalidParams(`there is no ${quote(key)} to complete`);
  return entry;
}

function toResult(values: readonly string[]): Fields {
  if (!Array.isArray(values) || !values.every((value) => typeof value === "string")) {
    throw new TypeError("a completer must give an array of strings");
  }
  const total = values.length;
  return { completion: { values: values.slice(0, MAX_VALUES), total, hasMore: total > MAX_VALUES } };
}
