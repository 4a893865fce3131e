// The outputs that use the PWM peripheral.
import PWM from "embedded:io/pwm";
import type { Entry } from "../../src/catalog";
import { checkOutput, outputTool, type Driver, type Level, type Output, type OutputDefinition } from "./output";
import { checkChoice, checkRange, withDefaults } from "./part";

export interface PwmDefinition extends OutputDefinition {
  /** From 20 to 40,000. The default is 1,000. */
  readonly hz?: number;
  /** The pin is low during the "on" part of each period. */
  readonly activeLow?: boolean;
  /** The percentage of its safe state. The default is 0. */
  readonly safe?: number;
}

export interface ServoDefinition extends OutputDefinition {
  /** The angles that a client may ask for. The defaults are 0 and `travel`. */
  readonly minDegrees?: number;
  readonly maxDegrees?: number;
  /** The angle that the servo turns between its shortest and its longest pulse. The default is 180. */
  readonly travel?: number;
  /** The defaults are 500 and 2,400. */
  readonly minPulseUs?: number;
  readonly maxPulseUs?: number;
  /** The angle of its safe state. Without one it then gets no pulses, and most servos go limp. */
  readonly safe?: number;
}

interface Pulsed<Definition extends OutputDefinition> extends Output {
  readonly definition: Required<Definition>;
}

const SERVO_HZ = 50;
/** The most that every ESP32 has. It gives steps of 1.2 µs, where the usual 10 bits give 20 µs, or two degrees. */
const SERVO_BITS = 14;

/**
 * A pin with a duty cycle, for a fan or a lamp. It gives the tool `set_NAME`, with the argument `percent`.
 *
 * @example pwm({ name: "fan", pin: 25, hz: 25_000 })
 */
export function pwm(definition: PwmDefinition): Entry {
  const type = "pwm";
  checkOutput(type, definition, "hz", "activeLow");
  checkRange(type, definition, "hz", 20, 40_000);
  checkRange(type, definition, "safe", 0, 100);
  checkChoice(type, definition, "activeLow", true, false);
  const full = withDefaults(definition, { hz: 1000, safe: 0 });
  const output = { type, definition: full, uses: usesOf(type, full), open: openPwm, drive: drivePwm, say: sayPercent };
  return outputTool(output, `Set the level of ${full.name}.`, "percent", { type: "number", minimum: 0, maximum: 100 });
}

/**
 * A hobby servo. It gives the tool `set_NAME`, with the argument `degrees`.
 *
 * @example servo({ name: "vent", pin: 27, maxDegrees: 90, safe: 0 })
 */
export function servo(definition: ServoDefinition): Entry {
  const type = "servo";
  checkOutput(type, definition, "minDegrees", "maxDegrees", "travel", "minPulseUs", "maxPulseUs");
  const travel = definition.travel ?? 180;
  const full = withDefaults(definition, {
    travel,
    minDegrees: 0,
    maxDegrees: travel,
    minPulseUs: 500,
    maxPulseUs: 2400,
  });
  const { name, minDegrees: minimum, maxDegrees: maximum } = full;
  checkRange(type, full, "travel", 1, 3600);
  checkRange(type, full, "minDegrees", 0, travel);
  checkRange(type, full, "maxDegrees", minimum, travel);
  checkRange(type, full, "safe", minimum, maximum);
  checkRange(type, full, "minPulseUs", 100, 5000);
  checkRange(type, full, "maxPulseUs", full.minPulseUs + 1, 5001);
  const output = {
    type,
    definition: full,
    uses: usesOf(type, full),
    open: openServo,
    drive: driveServo,
    say: sayAngle,
  };
  return outputTool(output, `Turn ${name} to an angle.`, "degrees", { type: "number", minimum, maximum });
}

function usesOf(type: string, { name, pin }: OutputDefinition): Output["uses"] {
  return [{ owner: `${type} "${name}"`, pin, role: "pwm" }];
}

function openPwm(this: Pulsed<PwmDefinition>): Driver {
  return new PWM({ pin: this.definition.pin, hz: this.definition.hz });
}

function drivePwm(this: Pulsed<PwmDefinition>, driver: Driver, level: Level): void {
  const duty = (level as number) / 100;
  // The SDK holds the pin high for the largest value.
  const most = 2 ** (driver as PWM).resolution - 1;
  driver.write(Math.round((this.definition.activeLow ? 1 - duty : duty) * most));
}

function sayPercent(level: Level): string {
  return level === 0 ? "off" : `at ${level}%`;
}

function openServo(this: Pulsed<ServoDefinition>): Driver {
  const options = { pin: this.definition.pin, hz: SERVO_HZ, resolution: SERVO_BITS };
  return new PWM(options);
}

function driveServo(this: Pulsed<ServoDefinition>, driver: Driver, level: Level): void {
  const { minPulseUs, maxPulseUs, travel } = this.definition;
  const pulseUs = level === undefined ? 0 : minPulseUs + ((maxPulseUs - minPulseUs) * (level as number)) / travel;
  driver.write(Math.round(((pulseUs * SERVO_HZ) / 1e6) * 2 ** (driver as PWM).resolution));
}

function sayAngle(level: Level): string {
  return level === undefined ? "released" : `at ${level}°`;
}
