import type { Plugin } from "esbuild";
import { packagePath } from "../package";

const SENSORS = "embedded:sensor/";

/** Gives a bundle the virtual board in place of ECMA-419's pin classes and the SDK's sensor drivers. */
export function simulatedHardware(): Plugin {
  const folder = packagePath("host-sim", "pins");
  return {
    name: "simulated-hardware",
    setup(builder) {
      builder.onResolve({ filter: /^embedded:io\/(digital|analog|pwm|i2c|smbus)$/ }, ({ path }) => ({
        path: packagePath("host-sim", "pins", `${path.split("/")[1]}.ts`),
        sideEffects: false,
      }));
      builder.onResolve({ filter: /^embedded:sensor\/[^/]+\/[^/]+$/ }, ({ path }) => ({ path, namespace: "sensor" }));
      builder.onLoad({ filter: /./, namespace: "sensor" }, ({ path }) => ({
        contents: `import { SimulatedSensor } from "./sensor";
          export default class extends SimulatedSensor {
            static path = ${JSON.stringify(path.slice(SENSORS.length))};
          }`,
        resolveDir: folder,
      }));
    },
  };
}
