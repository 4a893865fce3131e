// A plugin hands over definitions, and never entries: an entry's kind has methods that get the whole request.
import type { Entry } from "../../src/catalog";
import type { Context } from "../../src/context";
import type { PluginDefinition } from "../../src/features/plugin";
import { prompt } from "../../src/features/prompts/index";
import { resource, resourceTemplate } from "../../src/features/resources/index";
import type { Fields } from "../../src/message";
import type { Schema } from "../../src/schema/index";
import { toolOf } from "../../src/tool";

/** For each tool in turn, its input schema and any output schema, as the mcp-xs command compiled them. */
export type Schemas = readonly (readonly Schema[])[];

type Handler = (...args: unknown[]) => unknown;

/** Makes the context that the plugin gets for a request. */
type Enter = (request: Context) => Context;

/** The entries that serve a plugin's definitions. They throw what the same functions throw in an app's build. */
export function entriesOf(plugin: PluginDefinition, schemas: Schemas, beforeEach: () => void, enter: Enter): Entry[] {
  const { tools = [], resources = [], prompts = [] } = plugin as unknown as Record<string, Fields[] | undefined>;
  const entries: Entry[] = [];
  for (let at = 0; at < tools.length; at++) {
    beforeEach();
    const compiled = [...schemas[at]];
    entries.push(toolOf(confined(tools[at], "run", 1, enter), () => compiled.shift()!));
  }
  for (const one of resources) {
    beforeEach();
    const isTemplate = "uriTemplate" in one;
    entries.push((isTemplate ? resourceTemplate : resource)(confined(one, "read", isTemplate ? 1 : 0, enter)));
  }
  for (const one of prompts) {
    beforeEach();
    entries.push(prompt(confined(one, "get", 1, enter)));
  }
  return entries;
}

/** A copy of a definition whose handler and completers get no request. `contextAt` is where the handler takes it. */
function confined(given: Fields, handler: string, contextAt: number, enter: Enter): never {
  const definition = { ...given };
  definition[handler] = wrapped(definition[handler], contextAt, enter);
  if (definition.complete !== undefined) {
    const completers = Object.entries(definition.complete as object);
    definition.complete = Object.fromEntries(completers.map(([name, one]) => [name, wrapped(one, 2, enter)]));
  }
  return definition as never;
}

function wrapped(handler: unknown, contextAt: number, enter: Enter): unknown {
  return typeof handler === "function" ? WRAPPERS[contextAt](handler as Handler, enter) : handler;
}

/** Each ends in a tail call, so a plugin's handler has as much stack as an app's. */
const WRAPPERS: readonly ((handler: Handler, enter: Enter) => Handler)[] = Object.freeze([
  (handler, enter) => (request) => handler(enter(request as Context)),
  (handler, enter) => (args, request) => handler(args, enter(request as Context)),
  (handler, enter) => (typed, chosen, request) => handler(typed, chosen, enter(request as Context)),
]);
