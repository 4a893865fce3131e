// The simulated board's pins: which are open, and what the outside world applies to them.
import board from "mcp-xs/board";

/** What an open pin is doing. */
export interface PinState {
  readonly mode: "input" | "output" | "pwm" | "analog" | "i2c";
  /** The share of the time, or of the ADC's range, from 0 for low to 1 for high. */
  readonly level?: number;
  readonly hz?: number;
}

export interface Wire {
  state(): PinState;
  /** The outside world has applied something new. */
  disturb?(): void;
}

class Wiring {
  readonly open = new Map<number, Wire>();
  /** By GPIO number, or by the key of a sensor's quantity. */
  readonly applied = new Map<number | string, number>();
  onChange: (() => void) | undefined;

  apply(key: number | string, value: number): void {
    this.applied.set(key, value);
    if (typeof key === "number") this.open.get(key)?.disturb?.();
    this.onChange?.();
  }

  claim(pin: number, wire: Wire): void {
    this.open.set(pin, wire);
    this.onChange?.();
  }

  release(pin: number): void {
    this.open.delete(pin);
    this.onChange?.();
  }
}

let current: Wiring | undefined;

/** It is made on first use, since a Map that is made while the app loads is read-only. */
export function wiring(): Wiring {
  return (current ??= new Wiring());
}

/** The GPIO number in a class's options. */
export function pinOf(value: unknown): number {
  if (!Number.isInteger(value) || (value as number) < 0) throw new Error("invalid pin");
  if (board.pins?.flash.includes(value as number)) {
    throw new Error(`GPIO ${value} is wired to the flash chip, and a board would crash`);
  }
  return value as number;
}

/** What the SDK's pin classes have in common. */
export abstract class Pin implements Wire {
  declare target?: unknown;
  #pin: number | undefined;

  get format(): string {
    return "number";
  }

  set format(value: string) {
    if (value !== "number") throw new RangeError("invalid format");
  }

  close(): void {
    if (this.#pin !== undefined) wiring().release(this.#pin);
    this.#pin = undefined;
  }

  abstract state(): PinState;

  protected attach(pin: number, { format = "number", target }: { format?: string; target?: unknown }): void {
    this.format = format;
    if (target !== undefined) this.target = target;
    wiring().claim((this.#pin = pin), this);
  }

  /** Its pin. Throws once it is closed. */
  protected requireOpen(): number {
    if (this.#pin === undefined) throw new SyntaxError("invalid host data: the pin is closed");
    return this.#pin;
  }
}
