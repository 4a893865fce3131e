import Digital from "embedded:io/digital";
import type { Entry } from "../../src/catalog";
import { checkInput, inputTool, type InputDefinition } from "./input";
import { checkChoice, checkRange, stateOf, withDefaults } from "./part";
import type { Input } from "./watcher";

export interface DigitalInDefinition extends InputDefinition {
  /** The GPIO number. */
  readonly pin: number;
  /** The chip's own resistor. A switch to ground needs "up". */
  readonly pull?: "up" | "down";
  /** The pin is low when the input is active. */
  readonly activeLow?: boolean;
  /** How long a new level must hold before subscribers are told. The default is 40. */
  readonly debounceMs?: number;
}

interface DigitalIn extends Input {
  readonly definition: Input["definition"] & DigitalInDefinition;
}

interface Reading {
  readonly active: boolean;
}

/**
 * A switch or other two-level signal. It gives the tool `read_NAME` and the resource `hardware://NAME`.
 *
 * @example digitalIn({ name: "door", pin: 4, pull: "up", activeLow: true })
 */
export function digitalIn(definition: DigitalInDefinition): Entry {
  const type = "digitalIn";
  checkInput(type, definition, { pin: "number" }, "pull", "activeLow", "debounceMs");
  checkChoice(type, definition, "pull", "up", "down");
  checkChoice(type, definition, "activeLow", true, false);
  checkRange(type, definition, "debounceMs", 0, 60_000);
  const full = withDefaults(definition, { pollMs: 20, debounceMs: 40 });
  const { name, pin, pull } = full;
  const uses = [{ owner: `${type} "${name}"`, pin, role: pull ? "pulled" : "input" } as const];
  // It is opened at the start, so that its pull resistor has charged the wire by the first reading.
  const input = { type, definition: full, uses, prepare: open, sample, differs };
  return inputTool(input, `Tells whether ${name} is active.`);
}

function open(this: DigitalIn): Digital {
  const { pin, pull } = this.definition;
  const mode = pull === "up" ? Digital.InputPullUp : pull === "down" ? Digital.InputPullDown : Digital.Input;
  return stateOf(this, () => new Digital({ pin, mode }));
}

function sample(this: DigitalIn): Reading {
  return { active: open.call(this).read() === (this.definition.activeLow ? 0 : 1) };
}

function differs(before: Reading, after: Reading): boolean {
  return before.active !== after.active;
}
