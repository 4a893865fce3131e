// What the simulated device and the panel's server say to each other over their one connection.
import type { Quantity } from "../../host-sim/pins/sensor";
import type { PinState } from "../../host-sim/pins/wiring";

/** Where the device connects. Its first frame is the key, since any local program or web page can reach the port. */
export interface LinkAddress {
  readonly port: number;
  readonly key: string;
}

/** The device sends frames: "KIND LENGTH\n" and that many bytes. A request or a reply may be only the start of one. */
export type FrameKind = "key" | "about" | "part" | "pin" | "pins-end" | "heap" | "call" | "request" | "reply";

/** The server sends pairs of 64-bit floats: a GPIO number, or -1 less a quantity's index, and its value. */
export const SETTING_BYTES = 16;

export interface About {
  readonly name: string;
  readonly board: string;
}

export interface PartReport {
  readonly type: string;
  readonly name: string;
  readonly description?: string;
  readonly pin?: number;
  readonly caution?: string;
  readonly activeLow?: boolean;
  readonly maxOnMs?: number;
  readonly range?: readonly [number, number];
  readonly unit?: string;
  readonly travel?: number;
  readonly minPulseUs?: number;
  readonly maxPulseUs?: number;
  readonly quantities?: readonly Quantity[];
}

export interface PinReport extends PinState {
  readonly pin: number;
}
