import board from "mcp-xs/board";
import { Pin, pinOf, wiring, type PinState } from "./wiring";

/** The peripheral's clock, which has to count through every step in each period. */
const CLOCK_HZ = 80e6;
/** The slowest that it counts: the SDK allows 17 Hz at 10 bits, and half of that for each bit more. */
const LEAST_STEPS_PER_SECOND = 16_600;

/** embedded:io/pwm, as on an ESP32. */
export default class PWM extends Pin {
  readonly #hz: number;
  readonly #resolution: number;
  #duty = 0;

  constructor(options: { pin: number; hz?: number; resolution?: number; format?: string; target?: unknown }) {
    super();
    const pin = pinOf(options.pin);
    const { pins } = board;
    const { open } = wiring();
    const hz = (this.#hz = (options.hz ?? 1024) | 0);
    const resolution = (this.#resolution = (options.resolution ?? 10) | 0);
    if (open.has(pin)) throw new Error("in use");
    if (hz <= 0) throw new RangeError("invalid hz");
    // Some chips have more bits, but the SDK's table of frequencies ends here.
    if (resolution <= 0 || resolution > 14) throw new RangeError("invalid resolution");
    const steps = hz * 2 ** resolution;
    if (steps < LEAST_STEPS_PER_SECOND) throw new RangeError("invalid combination of hz and resolution");
    if (pins && [...open.values()].filter((wire) => wire instanceof PWM).length >= pins.pwmChannels) {
      throw new Error("no ledc channel");
    }
    if (steps > CLOCK_HZ) throw new Error("configure ledc timer failed");
    if (pins && (!pins.all.includes(pin) || pins.inputOnly.includes(pin))) throw new Error("can't configure");
    this.attach(pin, options);
  }

  get hz(): number {
    this.requireOpen();
    return this.#hz;
  }

  get resolution(): number {
    this.requireOpen();
    return this.#resolution;
  }

  write(value: number): void {
    const steps = 2 ** this.resolution;
    const count = value | 0;
    if (count < 0 || count >= steps) throw new RangeError("invalid value");
    this.#duty = count === steps - 1 ? 1 : count / steps;
    wiring().onChange?.();
  }

  state(): PinState {
    return { mode: "pwm", level: this.#duty, hz: this.#hz };
  }
}
