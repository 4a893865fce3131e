// Stands in for the SDK's sensor drivers. A driver's module name lists its classes, and they decide its samples.
import { wiring } from "./wiring";

/** A number in a sample, which the outside world can set. */
export interface Quantity {
  readonly key: string;
  /** Its sensor class's member in the sample of a driver that has several. */
  readonly group: string;
  readonly name: string;
  readonly unit: string;
  readonly min: number;
  readonly max: number;
  readonly usual: number;
}

type Scale = readonly [name: string, unit: string, min: number, max: number, usual: number];

interface Options {
  sensor?: { io?: unknown; address?: number; pin?: number; data?: number };
}

const axes = (unit: string, most: number, z = 0): Scale[] =>
  ["x", "y", "z"].map((axis) => [axis, unit, -most, most, axis === "z" ? z : 0]);

function classNamed(name: string): readonly [group: string, ...Scale[]] {
  switch (name) {
    case "Temperature":
      return ["thermometer", ["temperature", "°C", -20, 60, 21.5]];
    case "Humidity":
      return ["hygrometer", ["humidity", "%", 0, 100, 55]];
    case "Barometer":
      return ["barometer", ["pressure", "Pa", 80_000, 110_000, 101_300]];
    case "AmbientLight":
      return ["lightmeter", ["illuminance", "lx", 0, 20_000, 400]];
    case "Proximity":
      return ["proximity", ["distance", "cm", 0, 400, 50]];
    case "SoilMoistureSensor":
      return ["soil", ["moisture", "", 0, 1, 0.5]];
    case "Accelerometer":
      return ["accelerometer", ...axes("m/s²", 20, 9.8)];
    case "Gyroscope":
      return ["gyroscope", ...axes("", 10)];
    case "Magnetometer":
      return ["magnetometer", ...axes("µT", 100)];
    default:
      return [name.slice(0, 1).toLowerCase() + name.slice(1), ["value", "", 0, 100, 0]];
  }
}

/** Each driver module's default export extends this. */
export class SimulatedSensor {
  /** What follows "embedded:sensor/", such as "Humidity-Temperature/SHT3x". */
  declare static readonly path: string;
  readonly #driver: typeof SimulatedSensor;
  #options: Options | undefined;

  /** The quantities of the sensor that these options reach. */
  static quantities({ sensor }: Options): Quantity[] {
    const place = `${this.path}@${sensor?.pin ?? sensor?.data}:${sensor?.address ?? ""}`;
    const quantities: Quantity[] = [];
    for (const className of this.path.split("/")[0].split("-")) {
      const [group, ...scales] = classNamed(className);
      for (const [name, unit, min, max, usual] of scales) {
        quantities.push({ key: `${place}/${group}.${name}`, group, name, unit, min, max, usual });
      }
    }
    return quantities;
  }

  constructor(options: Options) {
    if (typeof options.sensor?.io !== "function") throw new TypeError("options.sensor.io must be a class");
    this.#driver = new.target;
    this.#options = options;
  }

  configure(): void {}

  sample(): object {
    if (!this.#options) throw new TypeError("the sensor is closed");
    const compound = this.#driver.path.split("/")[0].includes("-");
    const sample: Record<string, unknown> = {};
    for (const { key, group, name, usual } of this.#driver.quantities(this.#options)) {
      const holder = (compound ? (sample[group] ??= {}) : sample) as Record<string, number>;
      holder[name] = wiring().applied.get(key) ?? usual;
    }
    return sample;
  }

  close(): void {
    this.#options = undefined;
  }
}
