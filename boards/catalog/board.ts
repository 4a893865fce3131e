/** What a chip's pins can do, by GPIO number. */
export interface Pins {
  /** Every pin that the chip has. */
  readonly all: readonly number[];
  /** Wired to the flash chip. Using one crashes the board. */
  readonly flash: readonly number[];
  /** They have no output driver and no pull resistors. */
  readonly inputOnly: readonly number[];
  /** Read at reset to choose how to boot, so what is wired to one can keep the board from starting. */
  readonly strapping: readonly number[];
  /** Free on some modules, but wired to PSRAM or the flash's supply on others, or not led out. */
  readonly moduleDependent: readonly number[];
  /** UART0 and USB, which carry the firmware upload and the log. */
  readonly console: readonly number[];
  /** ADC1. */
  readonly analog: readonly number[];
  /** ADC2, which the Wi-Fi radio also uses: a reading fails while it does. */
  readonly analogWithoutWifi: readonly number[];
  /** The I²C pins of the SDK's `device.I2C.default`. */
  readonly i2c: { readonly data: number; readonly clock: number };
  /** How many PWM outputs the SDK runs at once. */
  readonly pwmChannels: number;
}

/** A target of a build. Device code gets its own as the default export of "mcp-xs/board". */
export interface Board {
  readonly name: string;
  /** For `mcconfig -p`. */
  readonly platform: string;
  /** How much of the heap `serve` may use. The rest is for the network's modules and the app's own objects. */
  readonly heapBytes: number;
  /** Known for the boards of the catalogue only, as are the pins. */
  readonly memory?: {
    readonly xsHeapBytes: number;
    readonly stackSlots: number;
    /** The app partition. */
    readonly flashBytes: number;
  };
  readonly pins?: Pins;
}

/** The numbers from `first` to `last`. */
export function span(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}
