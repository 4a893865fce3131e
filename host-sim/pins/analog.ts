import board from "mcp-xs/board";
import { Pin, pinOf, wiring, type PinState } from "./wiring";

/** embedded:io/analog, as on an ESP32. With nothing applied it reads half of its range. */
export default class Analog extends Pin {
  constructor(options: { pin: number; format?: string; target?: unknown }) {
    super();
    const pin = pinOf(options.pin);
    const { pins } = board;
    if (wiring().open.has(pin)) throw new RangeError("in use");
    if (pins && !pins.analog.includes(pin) && !pins.analogWithoutWifi.includes(pin)) {
      throw new RangeError("not analog pin");
    }
    this.attach(pin, options);
  }

  get resolution(): number {
    return 12;
  }

  read(): number {
    return Math.round(this.state().level! * (2 ** this.resolution - 1));
  }

  state(): PinState {
    return { mode: "analog", level: wiring().applied.get(this.requireOpen()) ?? 0.5 };
  }
}
