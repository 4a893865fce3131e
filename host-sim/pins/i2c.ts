import board from "mcp-xs/board";
import { pinOf, wiring, type PinState, type Wire } from "./wiring";

/** The two wires, and the addresses that are open on them. */
class Bus implements Wire {
  readonly addresses = new Set<number>();

  constructor(
    readonly data: number,
    readonly clock: number,
  ) {}

  state(): PinState {
    return { mode: "i2c" };
  }
}

/** embedded:io/i2c, as on an ESP32 with no chip on the bus: every transfer fails. */
export default class I2C {
  readonly #bus: Bus;
  #address: number | undefined;

  constructor(options: { data?: number; clock?: number; address?: number; hz?: number }) {
    for (const field of ["data", "clock", "address"] as const) {
      if (options[field] === undefined) throw new RangeError(`${field} required`);
    }
    const [data, clock, address] = [pinOf(options.data), pinOf(options.clock), options.address!];
    const { open } = wiring();
    const found = open.get(data);
    const shared = found instanceof Bus && found.data === data && found.clock === clock;
    if (!shared && (found || open.has(clock))) throw new RangeError("inUse");
    if (!(address >= 0 && address <= 127)) throw new RangeError("invalid address");
    const bus = shared ? found : new Bus(data, clock);
    if (bus.addresses.has(address)) throw new RangeError("duplicate address");
    const { pins } = board;
    if (pins && [data, clock].some((pin) => !pins.all.includes(pin) || pins.inputOnly.includes(pin))) {
      throw new RangeError("unusable pins");
    }
    if (!(options.hz! > 0 && options.hz! <= 20e6)) throw new RangeError("invalid hz");
    bus.addresses.add(address);
    this.#bus = bus;
    this.#address = address;
    wiring().claim(data, bus);
    wiring().claim(clock, bus);
  }

  read(): never {
    throw new Error("read failed");
  }

  write(): never {
    throw new Error("write failed");
  }

  writeRead(): never {
    throw new Error("writeRead failed");
  }

  close(): void {
    const { addresses, data, clock } = this.#bus;
    if (!addresses.delete(this.#address!)) return;
    this.#address = undefined;
    if (addresses.size > 0) return;
    wiring().release(data);
    wiring().release(clock);
  }
}
