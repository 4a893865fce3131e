// What the page shows for each part. It comes from the level on the pin, not from what a tool was told.
import type { PartReport, PinReport } from "./link";

/** Something to set. `key` is a GPIO number, or the key of a sensor's quantity. */
export interface Control {
  key: number | string;
  label: string;
  min: number;
  max: number;
  value: number;
  text: string;
}

export interface Card {
  id: string;
  shape: "lamp" | "bar" | "dial" | "switch" | "sliders";
  name: string;
  description?: string;
  wiring: string;
  caution?: string;
  /** The state in words. */
  text?: string;
  /** The detail below it, such as the level on the wire. */
  detail?: string;
  /** How far it is on, from 0 to 1. */
  amount?: number;
  controls?: Control[];
}

type Face = Omit<Card, "id" | "name" | "wiring">;
type Applied = ReadonlyMap<number | string, number>;

const TYPE_OF_MODE = { output: "digitalOut", input: "digitalIn", pwm: "pwm", analog: "analogIn" };

function amountText(value: number, span: number, unit = ""): string {
  const digits = Math.abs(span) > 500 ? 0 : Math.abs(span) > 10 ? 1 : 2;
  return `${Number(value.toFixed(digits))} ${unit}`.trim();
}

function servoFace({ travel = 180, minPulseUs = 0, maxPulseUs = 1 }: PartReport, level: number, hz: number): Face {
  if (level === 0) return { shape: "dial", text: "released", detail: "no pulses" };
  const pulseUs = (level / hz) * 1e6;
  const amount = Math.max((pulseUs - minPulseUs) / (maxPulseUs - minPulseUs), 0);
  return { shape: "dial", amount, text: `${Math.round(amount * travel)}°`, detail: `${Math.round(pulseUs)} µs pulses` };
}

function faceOf(part: PartReport, pin: PinReport | undefined, applied: Applied): Face {
  const { level = 0, hz = 0 } = pin ?? {};
  const amount = part.activeLow ? 1 - level : level;
  const detail = `pin ${level ? "high" : "low"}`;
  const control = { key: part.pin!, label: part.name, min: 0, max: 1 };
  switch (part.type) {
    case "digitalOut":
      return { shape: "lamp", amount, text: amount ? "on" : "off", detail };
    case "pwm":
      return { shape: "bar", amount, text: `${Math.round(amount * 100)} %`, detail: `${hz.toLocaleString("en")} Hz` };
    case "servo":
      return servoFace(part, level, hz);
    case "digitalIn": {
      const text = amount ? "active" : "inactive";
      return { shape: "switch", amount, text, detail, controls: [{ ...control, value: level, text }] };
    }
    case "analogIn": {
      const [low, high] = part.range ?? [0, 4095];
      const value = applied.get(part.pin!) ?? 0.5;
      const text = amountText(low + (high - low) * value, high - low, part.unit);
      // A slider's value rises to the right, also where the voltage falls.
      return { shape: "sliders", controls: [{ ...control, ...(high < low && { min: 1, max: 0 }), value, text }] };
    }
    default: {
      if (!part.quantities) return { shape: "sliders", detail: "Its own driver runs, on the simulated pins." };
      const controls = part.quantities.map(({ key, group, name, unit, min, max, usual }) => {
        const value = applied.get(key) ?? usual;
        const label = name.length > 1 && name !== "value" ? name : `${group} ${name}`;
        return { key, label, min, max, value, text: amountText(value, max - min, unit) };
      });
      return { shape: "sliders", controls };
    }
  }
}

/** A card for each declared part, and for each pin that the app's own code has opened. */
export function cardsOf(parts: PartReport[], pins: ReadonlyMap<number, PinReport>, applied: Applied): Card[] {
  const others = [...pins.values()].flatMap(({ pin, mode }): PartReport[] => {
    const isDeclared = parts.some((part) => part.pin === pin);
    return mode === "i2c" || isDeclared ? [] : [{ type: TYPE_OF_MODE[mode], name: `GPIO ${pin}`, pin }];
  });
  return [...parts, ...others].map((part) => {
    const { type, name, description, pin, caution, activeLow, maxOnMs } = part;
    const notes = [pin === undefined ? "sensor" : `GPIO ${pin}`, activeLow && "active low"];
    const wiring = [...notes, maxOnMs && `at most ${maxOnMs / 1000} s`].filter(Boolean).join(" · ");
    const warning = caution && `GPIO ${pin} ${caution}.`;
    const face = faceOf(part, pins.get(pin!), applied);
    return { id: `${type} ${name}`, name, description, wiring, caution: warning, ...face };
  });
}
