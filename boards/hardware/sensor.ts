import SMBus from "embedded:io/smbus";
import board from "mcp-xs/board";
import type { Entry } from "../../src/catalog";
import { checkInput, inputTool, type InputDefinition } from "./input";
import { checkRange, stateOf, withDefaults } from "./part";
import type { PinUse } from "./pin-rules";
import type { Input } from "./watcher";

interface Sensor {
  sample(): unknown;
  configure?(options: never): void;
  close?(): void;
}

/** A class that follows ECMA-419's sensor pattern. */
export type SensorDriver = new (options: never) => Sensor;

/** One of a driver's connections: `io` is a class of ECMA-419, and the rest are that class's options. */
type Connection = Readonly<Record<string, unknown>>;

export interface SensorDefinition extends InputDefinition {
  readonly driver: SensorDriver;
  /** For its constructor. Unless `sensor.io` is given, `sensor` is an I²C device, by default on the board's bus. */
  readonly options?: { readonly sensor?: Connection; readonly [name: string]: unknown };
  /** For its `configure`. */
  readonly configure?: object;
  /** The least change of a number that subscribers are told of. The default is 1% of the number, and at least 0.1. */
  readonly threshold?: number;
}

interface SensorIn extends Input {
  readonly definition: Input["definition"] & SensorDefinition;
}

interface Closable {
  close(): void;
}

interface State {
  sensor?: Sensor;
  last?: object;
  /** What the driver has opened. One whose constructor throws leaves it open, and the next try finds it in use. */
  readonly opened: Closable[];
}

/**
 * Any ECMA-419 sensor driver. It gives the tool `read_NAME` and the resource `hardware://NAME`.
 *
 * @example
 * import SHT3x from "embedded:sensor/Humidity-Temperature/SHT3x";
 * sensor({ name: "air", driver: SHT3x })
 */
export function sensor(definition: SensorDefinition): Entry {
  const type = "sensor";
  checkInput(type, definition, { driver: "function" }, "options", "configure", "threshold");
  checkRange(type, definition, "threshold", 0, 1e9);
  const owner = `${type} "${definition.name}"`;
  const given = definition.options?.sensor;
  // SMBus has I2C's methods too, so it suits the drivers of both.
  const connection: Connection = given?.io ? given : { io: SMBus, ...board.pins?.i2c, ...given };
  if (!given?.io && (connection.data === undefined || connection.clock === undefined)) {
    throw new Error(`${owner}: this board's I²C pins are not known. Add options: { sensor: { data: 4, clock: 5 } }.`);
  }
  const options = { ...definition.options, sensor: connection };
  const full = { ...withDefaults(definition, { pollMs: 2000 }), options };
  const uses = Object.values(options).flatMap((value) => (isConnection(value) ? usesOf(owner, value) : []));
  return inputTool({ type, definition: full, uses, sample, differs }, `Takes a sample from the sensor ${full.name}.`);
}

function isConnection(value: unknown): value is Connection {
  return typeof (value as Connection | undefined)?.io === "function";
}

function usesOf(owner: string, connection: Connection): PinUse[] {
  // Of the classes that take a `pin`, only Analog has a `resolution` and can be read.
  const { prototype } = connection.io as { prototype: object };
  const pin = "resolution" in prototype && "read" in prototype ? "analog" : "input";
  const roles = { pin, data: "data", clock: "clock", receive: "input", transmit: "output" } as const;
  return Object.entries(roles).flatMap(([field, role]) =>
    typeof connection[field] === "number" ? [{ owner, pin: connection[field], role }] : [],
  );
}

function noting(connection: Connection, opened: Closable[]): Connection {
  class Noted extends (connection.io as new (options: object) => Closable) {
    constructor(options: object) {
      super(options);
      opened.push(this);
    }
  }
  return { ...connection, io: Noted };
}

function connect({ driver, options, configure }: SensorDefinition, state: State): Sensor {
  const noted: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(options!)) {
    noted[name] = isConnection(value) ? noting(value, state.opened) : value;
  }
  state.sensor = new driver(noted as never);
  if (configure) state.sensor.configure?.(configure as never);
  return state.sensor;
}

function disconnect(state: State): void {
  try {
    state.sensor?.close?.();
  } catch {
    // Some drivers say goodbye to the chip, which has just failed to answer.
  }
  for (const io of state.opened.splice(0)) io.close();
  state.sensor = state.last = undefined;
}

/** Drivers reuse the object that they return. JSON has no NaN, which is what some give for a failed reading. */
export function copyOf(value: unknown): unknown {
  if (typeof value === "number") return Number.isFinite(value) ? value : null;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return Array.from(value as unknown[], copyOf);
  const copy: Record<string, unknown> = {};
  for (const name in value) copy[name] = copyOf((value as Record<string, unknown>)[name]);
  return copy;
}

/** It connects on first use and again after a failure, so a loose wire neither stops the server nor needs a reboot. */
function sample(this: SensorIn): object {
  const state = stateOf<State>(this, () => ({ opened: [] }));
  try {
    const value = copyOf((state.sensor ?? connect(this.definition, state)).sample());
    // With nothing new a driver returns undefined, or false.
    if (value || value === 0) state.last = typeof value === "object" && !Array.isArray(value) ? value : { value };
  } catch (thrown) {
    disconnect(state);
    throw thrown;
  }
  if (state.last === undefined) throw new Error("it has no sample yet. Try again shortly.");
  return state.last;
}

function hasMoved(before: unknown, after: unknown, threshold: number | undefined): boolean {
  if (before === after) return false;
  if (typeof before === "number" && typeof after === "number") {
    return Math.abs(after - before) >= (threshold ?? Math.max(Math.abs(before) / 100, 0.1));
  }
  if (typeof before !== "object" || typeof after !== "object" || before === null || after === null) return true;
  if (Object.keys(before).length !== Object.keys(after).length) return true;
  for (const name in after) if (hasMoved(before[name as never], after[name as never], threshold)) return true;
  return false;
}

function differs(this: SensorIn, before: object, after: object): boolean {
  return hasMoved(before, after, this.definition.threshold);
}
