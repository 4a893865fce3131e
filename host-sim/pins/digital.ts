import Timer from "timer";
import board from "mcp-xs/board";
import { Pin, pinOf, wiring, type PinState } from "./wiring";

interface Options {
  pin: number;
  mode: number;
  activeLow?: boolean;
  initialValue?: number;
  edge?: number;
  onReadable?(): void;
  format?: string;
  target?: unknown;
}

/** embedded:io/digital, as on an ESP32. */
export default class Digital extends Pin {
  static readonly Input = 0;
  static readonly InputPullUp = 1;
  static readonly InputPullDown = 2;
  static readonly InputPullUpDown = 3;
  static readonly Output = 8;
  static readonly OutputOpenDrain = 9;
  static readonly Rising = 1;
  static readonly Falling = 2;

  readonly #isInput: boolean;
  readonly #invert: number;
  readonly #edge: number;
  readonly #onReadable: (() => void) | undefined;
  /** The level on the wire. */
  #level: number;
  #delivery: Timer | undefined;

  constructor(options: Options) {
    super();
    const { mode, edge = 0, onReadable } = options;
    const pin = pinOf(options.pin);
    if (board.pins?.all.includes(pin) === false) throw new Error("invalid pin");
    if (wiring().open.has(pin)) throw new Error("in use");
    this.#isInput = mode >= Digital.Input && mode <= Digital.InputPullUpDown;
    if (!this.#isInput && mode !== Digital.Output && mode !== Digital.OutputOpenDrain) {
      throw new RangeError("invalid mode");
    }
    const inputOnly = board.pins?.inputOnly.includes(pin);
    if (this.#isInput && onReadable && !(edge & 3)) throw new RangeError("invalid edges");
    if (!this.#isInput && inputOnly) throw new RangeError("input only");
    this.#invert = options.activeLow ? 1 : 0;
    this.#edge = edge;
    this.#onReadable = onReadable;
    const pulledUp = mode === Digital.InputPullUp && !inputOnly;
    this.#level = this.#isInput
      ? Math.round(wiring().applied.get(pin) ?? Number(pulledUp))
      : (Number(options.initialValue) ? 1 : 0) ^ this.#invert;
    this.attach(pin, options);
  }

  read(): number {
    this.requireOpen();
    if (!this.#isInput) throw new Error("can't read output");
    return this.#level ^ this.#invert;
  }

  write(value: number): void {
    this.requireOpen();
    if (this.#isInput) throw new Error("can't write input");
    this.#level = (Number(value) ? 1 : 0) ^ this.#invert;
    wiring().onChange?.();
  }

  override close(): void {
    Timer.clear(this.#delivery);
    super.close();
  }

  state(): PinState {
    return { mode: this.#isInput ? "input" : "output", level: this.#level };
  }

  disturb(): void {
    const level = Math.round(wiring().applied.get(this.requireOpen())!);
    if (!this.#isInput || level === this.#level) return;
    this.#level = level;
    if (!this.#onReadable || !(this.#edge & (this.read() ? Digital.Rising : Digital.Falling))) return;
    // As after an interrupt, the edges that come before the callback has run are one.
    this.#delivery ??= Timer.set(() => {
      this.#delivery = undefined;
      this.#onReadable!();
    });
  }
}
