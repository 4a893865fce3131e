// What outputs and inputs have in common.
import board from "mcp-xs/board";
import type { Entry } from "../../src/catalog";
import { checkDefinition } from "../../src/definition";
import type { Extension } from "../../src/extension";
import { deepFreeze } from "../../src/freeze";
import { cautionAbout, checkPins, type PinUse } from "./pin-rules";

export interface PartDefinition {
  /** Becomes part of the tool's name: "pump" gives `set_pump`, and "soil" gives `read_soil`. */
  readonly name: string;
  /** What it is and does, for the model. */
  readonly description?: string;
}

/** Something wired to the board. It lies in flash, and as an extension it is started with the server. */
export interface Part extends Extension {
  /** The function that declared it, such as "servo". */
  readonly type: string;
  /** With the defaults filled in. */
  readonly definition: PartDefinition;
  readonly uses: readonly PinUse[];
}

/** Stops the build on a misspelt or missing field. */
export function checkFields(type: string, definition: PartDefinition, required: object, optional: string[]): void {
  const owner = `${type} "${definition.name}"`;
  checkDefinition(owner, definition, { name: "string", ...required }, ["description", ...optional]);
}

/** Stops the build on a number that is given and out of its range. */
export function checkRange<D extends PartDefinition>(
  type: string,
  definition: D,
  field: keyof D & string,
  least: number,
  most: number,
): void {
  const value = definition[field];
  if (value === undefined || (typeof value === "number" && value >= least && value <= most)) return;
  throw new Error(`${type} "${definition.name}": ${field} must be a number from ${least} to ${most}`);
}

/** Stops the build on a field that is given and not one of the choices. */
export function checkChoice<D extends PartDefinition>(
  type: string,
  definition: D,
  field: keyof D & string,
  ...choices: unknown[]
): void {
  if (definition[field] === undefined || choices.includes(definition[field])) return;
  throw new Error(`${type} "${definition.name}": ${field} must be ${choices.join(" or ")}`);
}

/** The definition, with defaults where a field is missing or undefined. */
export function withDefaults<D extends object, Defaults extends Partial<D>>(
  definition: D,
  defaults: Defaults,
): D & Required<Pick<D, keyof Defaults & keyof D>> {
  const given = Object.entries(definition).filter(([, value]) => value !== undefined);
  return { ...defaults, ...Object.fromEntries(given) } as never;
}

/** The user's description, and then ours. */
export function describePart({ description }: PartDefinition, ...sentences: string[]): string {
  const own = description ? [".!?".includes(description.slice(-1)) ? description : `${description}.`] : [];
  return [...own, ...sentences].join(" ");
}

export function isPart(extension: Extension | undefined): extension is Part {
  return (extension as Part | undefined)?.uses !== undefined;
}

/** The part's tool as an entry that starts the part and has its pins checked. */
export function entryOf(part: Part, tool: Entry, companions?: Entry[]): Entry {
  return deepFreeze({ ...tool, extension: part, companions, checkAmong });
}

function usesOf(entries: readonly Entry[]): PinUse[] {
  return entries.flatMap(({ extension }) => (isPart(extension) ? extension.uses : []));
}

function checkAmong(this: Entry, earlier: readonly Entry[], all: readonly Entry[]): void {
  checkPins(board, usesOf([this]), usesOf(earlier), usesOf(all));
}

/** Logs what is risky about pins that work. */
export function warnOfPins({ uses }: Part): void {
  for (const { owner, pin, role } of uses) {
    const caution = role !== "data" && role !== "clock" && cautionAbout(board, pin);
    if (caution) trace(`mcp-xs: ${owner}: GPIO ${pin} ${caution}.\n`);
  }
}

/**
 * What a part keeps in RAM. It belongs to the device and not to a server: an output stays driven when its server
 * closes, since a released pin is pulled up or floats.
 */
export function stateOf<State>(part: Part, create: () => State): State {
  const device = globalThis as { mcpXsParts?: Map<Part, unknown> };
  const states = (device.mcpXsParts ??= new Map());
  if (!states.has(part)) states.set(part, create());
  return states.get(part) as State;
}
