import Analog from "embedded:io/analog";
import type { Entry } from "../../src/catalog";
import { checkInput, inputTool, type InputDefinition } from "./input";
import { checkChoice, checkRange, stateOf, withDefaults } from "./part";
import type { Input } from "./watcher";

export interface AnalogInDefinition extends InputDefinition {
  /** The GPIO number. */
  readonly pin: number;
  /** The values that the lowest and the highest reading stand for. The default is [0, 100]. */
  readonly range?: readonly [number, number];
  /** The default is "%", unless there is a `range`. */
  readonly unit?: string;
  /** The least change that subscribers are told of. The default is 2% of the range. */
  readonly threshold?: number;
  /** Allows a pin of ADC2, on a board that does not use Wi-Fi. */
  readonly withoutWifi?: boolean;
}

interface AnalogIn extends Input {
  readonly definition: Required<AnalogInDefinition>;
}

interface Reading {
  readonly value: number;
  readonly unit: string | undefined;
}

/** A reading is the median of this many conversions, which removes spikes. */
const CONVERSIONS = 5;

/**
 * A voltage. It gives the tool `read_NAME` and the resource `hardware://NAME`.
 *
 * @example analogIn({ name: "soil", pin: 34, range: [100, 0], unit: "% moisture" })
 */
export function analogIn(definition: AnalogInDefinition): Entry {
  const type = "analogIn";
  checkInput(type, definition, { pin: "number" }, "range", "unit", "threshold", "withoutWifi");
  checkChoice(type, definition, "withoutWifi", true, false);
  const { name, pin, range = [0, 100] as const, withoutWifi } = definition;
  const owner = `${type} "${name}"`;
  if (!Array.isArray(range) || range.length !== 2 || !range.every(Number.isFinite) || range[0] === range[1]) {
    throw new Error(`${owner}: range must be two different numbers, such as [0, 100]`);
  }
  const span = Math.abs(range[1] - range[0]);
  checkRange(type, definition, "threshold", 0, span);
  const unit = definition.range ? undefined : "%";
  const full = withDefaults(definition, { range, unit, threshold: span / 50, pollMs: 250 });
  const uses = [{ owner, pin, role: withoutWifi ? "analogWithoutWifi" : "analog" } as const];
  const scale = `from ${Math.min(...range)} to ${Math.max(...range)}${full.unit ? ` ${full.unit}` : ""}`;
  return inputTool({ type, definition: full, uses, sample, differs }, `Measures ${name}, ${scale}.`);
}

function sample(this: AnalogIn): Reading {
  const { pin, range, unit } = this.definition;
  const analog = stateOf(this, () => new Analog({ pin }));
  const counts = new Uint16Array(CONVERSIONS);
  for (let at = 0; at < CONVERSIONS; at++) {
    const count: number | undefined = analog.read();
    // The SDK returns nothing when a conversion fails.
    if (count === undefined) throw new Error("the conversion failed");
    counts[at] = count;
  }
  const span = range[1] - range[0];
  const value = range[0] + (span * counts.sort()[CONVERSIONS >> 1]) / (2 ** analog.resolution - 1);
  // Digits finer than about a thousandth of the range are noise.
  const digits = Math.min(Math.max(3 - Math.floor(Math.log10(Math.abs(span))), 0), 20);
  return { value: Number(value.toFixed(digits)), unit };
}

function differs(this: AnalogIn, before: Reading, after: Reading): boolean {
  return before.value !== after.value && Math.abs(after.value - before.value) >= this.definition.threshold;
}
