import Digital from "embedded:io/digital";
import type { Entry } from "../../src/catalog";
import { checkOutput, outputTool, type Driver, type Level, type Output, type OutputDefinition } from "./output";
import { checkChoice, withDefaults } from "./part";

export interface DigitalOutDefinition extends OutputDefinition {
  /** The pin is low for "on", as with most relay modules. */
  readonly activeLow?: boolean;
  /** Whether it is on in its safe state. The default is false. */
  readonly safe?: boolean;
}

interface DigitalOut extends Output {
  readonly definition: DigitalOutDefinition;
}

/**
 * A pin that is on or off. It gives the tool `set_NAME`, with the argument `on`.
 *
 * @example digitalOut({ name: "pump", pin: 26, activeLow: true, maxOnMs: 30_000 })
 */
export function digitalOut(definition: DigitalOutDefinition): Entry {
  const type = "digitalOut";
  checkOutput(type, definition, "activeLow");
  checkChoice(type, definition, "activeLow", true, false);
  checkChoice(type, definition, "safe", true, false);
  const { name, pin } = definition;
  const uses = [{ owner: `${type} "${name}"`, pin, role: "output" } as const];
  const output = { type, definition: withDefaults(definition, { safe: false }), uses, open, drive, say };
  return outputTool(output, `Switch ${name} on or off.`, "on", { type: "boolean" });
}

function valueFor({ activeLow = false }: DigitalOutDefinition, level: Level): 0 | 1 {
  return level === activeLow ? 0 : 1;
}

function open(this: DigitalOut): Driver {
  const { definition } = this;
  // With its first value given, the pin never shows the other level.
  const options = { pin: definition.pin, mode: Digital.Output, initialValue: valueFor(definition, definition.safe) };
  return new Digital(options);
}

function drive(this: DigitalOut, driver: Driver, level: Level): void {
  driver.write(valueFor(this.definition, level));
}

function say(level: Level): string {
  return level ? "on" : "off";
}
