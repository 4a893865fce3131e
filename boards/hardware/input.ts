// An input as a tool and a resource.
import type { Entry } from "../../src/catalog";
import { describe } from "../../src/errors";
import type { Extension } from "../../src/extension";
import { changes } from "../../src/features/changes/index";
import { resource } from "../../src/features/resources/index";
import { deepFreeze } from "../../src/freeze";
import type { RunningServer } from "../../src/serve";
import type { Server } from "../../src/server";
import { tool } from "../../src/tool";
import { checkFields, checkRange, describePart, entryOf, warnOfPins, type PartDefinition } from "./part";
import { Watcher, type Input } from "./watcher";

export interface InputDefinition extends PartDefinition {
  /** How often it is read while a client subscribes to it. */
  readonly pollMs?: number;
}

/** `changes`, with a service that knows who subscribes. As a pure call it is left out of an app with no input. */
function watching(): Extension {
  return deepFreeze({ ...changes, Changes: Watcher });
}

const WATCHING = /* @__PURE__ */ watching();

export function checkInput(type: string, definition: InputDefinition, required: object, ...own: string[]): void {
  checkFields(type, definition, required, ["pollMs", ...own]);
  checkRange(type, definition, "pollMs", 5, 86_400_000);
}

function start(this: Input, server: RunningServer): void {
  (server as Server).service(Watcher);
  warnOfPins(this);
  this.prepare?.();
}

function read(input: Input, server: RunningServer): object {
  try {
    return (server as Server).service(Watcher).settled(input) ?? input.sample();
  } catch (thrown) {
    throw new Error(`${input.definition.name} cannot be read: ${describe(thrown)}`, { cause: thrown });
  }
}

/** The tool `read_NAME`, with the resource `hardware://NAME`. */
export function inputTool(kind: Omit<Input, "uri">, action: string): Entry {
  const { name } = kind.definition;
  const input: Input = { ...kind, uri: `hardware://${name}`, start };
  const description = describePart(input.definition, action);
  const reader = tool({
    name: `read_${name}`,
    description,
    annotations: { readOnlyHint: true, openWorldHint: false },
    run: (_, { server }) => ({ structuredContent: read(input, server) }),
  });
  const mimeType = "application/json";
  const readable = resource({ uri: input.uri, name, description, mimeType, read: ({ server }) => read(input, server) });
  return entryOf(input, reader, [{ ...readable, extension: WATCHING }]);
}
