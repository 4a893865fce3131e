// Which pins a board can use for what.
import type { Board, Pins } from "../catalog/board";

export interface PinUse {
  /** As in an error: `servo "vent"`. */
  readonly owner: string;
  readonly pin: number;
  /** "data" and "clock" are those of an I²C bus, which sensors share. */
  readonly role: "output" | "pwm" | "input" | "pulled" | "analog" | "analogWithoutWifi" | "data" | "clock";
}

/** Why a pin that works is still a poor choice, if it is. */
export function cautionAbout({ pins }: Board, pin: number): string | undefined {
  if (pins?.strapping.includes(pin)) return "is a strapping pin: if it is pulled at reset, the board may not boot";
  if (pins?.console.includes(pin)) return "is part of UART0 or USB, which carry the firmware upload and the log";
  if (pins?.moduleDependent.includes(pin)) return "is taken by memory, or not led out, on some modules";
}

function objectionTo(pins: Pins, pin: number, role: PinUse["role"]): string | undefined {
  if (!pins.all.includes(pin)) return "does not exist";
  if (pins.flash.includes(pin)) return "is wired to the flash chip";
  if (role === "analog" || role === "analogWithoutWifi") {
    if (pins.analog.includes(pin)) return undefined;
    if (!pins.analogWithoutWifi.includes(pin)) return "cannot read analog values";
    if (role === "analog") return "is on ADC2, whose readings fail while Wi-Fi is on (with none, set withoutWifi)";
  } else if (pins.inputOnly.includes(pin) && role !== "input") {
    return role === "pulled" ? "has no pull resistors" : "is input-only";
  }
}

function advice(board: Board, { role }: PinUse, all: readonly PinUse[]): string {
  const { pins } = board;
  if (!pins) return "Give each its own pin.";
  const free = pins.all.filter((pin) => !objectionTo(pins, pin, role) && !all.some((use) => use.pin === pin));
  const best = free.find((pin) => !cautionAbout(board, pin)) ?? free[0];
  return best === undefined ? "No suitable pin is left." : `GPIO ${best} would work.`;
}

function checkPin(board: Board, use: PinUse, earlier: readonly PinUse[], all: readonly PinUse[]): void {
  const { owner, pin, role } = use;
  if (!Number.isInteger(pin) || pin < 0) throw new Error(`${owner}: a pin is a GPIO number, and ${pin} is none`);
  const shares = role === "data" || role === "clock";
  const rival = earlier.find((other) => other.pin === pin && !(shares && other.role === role));
  if (rival) throw new Error(`${owner}: GPIO ${pin} is already used by ${rival.owner}. ${advice(board, use, all)}`);
  if (!board.pins) return;
  const objection = objectionTo(board.pins, pin, role);
  if (objection)
    throw new Error(`${owner}: on the ${board.name}, GPIO ${pin} ${objection}. ${advice(board, use, all)}`);
  const channels = board.pins.pwmChannels;
  if (role === "pwm" && earlier.filter((other) => other.role === "pwm").length >= channels) {
    throw new Error(`${owner}: on the ${board.name} the SDK runs ${channels} PWM outputs and servos at most.`);
  }
}

/** Throws, with the reason and a pin that would work, if the board cannot serve these uses after the earlier ones. */
export function checkPins(
  board: Board,
  uses: readonly PinUse[],
  earlier: readonly PinUse[],
  all: readonly PinUse[],
): void {
  uses.forEach((use, at) => checkPin(board, use, [...earlier, ...uses.slice(0, at)], all));
}
