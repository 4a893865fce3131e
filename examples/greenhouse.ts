// A greenhouse. Try it with: mcp-xs sim examples/greenhouse.ts --panel
import SHT3x from "embedded:sensor/Humidity-Temperature/SHT3x";
import { defineServer } from "mcp-xs";
import board from "mcp-xs/board";
import { analogIn, deviceStatus, digitalIn, digitalOut, pwm, sensor, servo } from "mcp-xs/hardware";

// An app for one board writes the numbers in place. This one builds for four.
const pin = Object.freeze(
  {
    esp32s3: { pump: 15, light: 16, fan: 17, vent: 18, door: 21, soil: 1 },
    esp32c3: { pump: 4, light: 10, fan: 5, vent: 6, door: 7, soil: 0 },
    esp32c6: { pump: 18, light: 19, fan: 20, vent: 21, door: 22, soil: 0 },
  }[board.name] ?? { pump: 26, light: 33, fan: 25, vent: 27, door: 4, soil: 34 },
);

export default defineServer({
  name: "greenhouse",
  version: "1.0.0",
  instructions: "Water when the soil is below 30%. Above 28 °C, open the vent before you start the fan.",
  tools: [
    digitalOut({ name: "pump", pin: pin.pump, activeLow: true, maxOnMs: 30_000, description: "Waters the beds" }),
    digitalOut({ name: "light", pin: pin.light, description: "The grow light" }),
    pwm({ name: "fan", pin: pin.fan, hz: 25_000, description: "The exhaust fan" }),
    servo({ name: "vent", pin: pin.vent, maxDegrees: 90, safe: 0, description: "The roof vent, shut at 0°" }),
    digitalIn({ name: "door", pin: pin.door, pull: "up", activeLow: true, description: "Active while it is shut" }),
    analogIn({ name: "soil", pin: pin.soil, range: [100, 0], unit: "%", description: "Soil moisture" }),
    sensor({ name: "air", driver: SHT3x, description: "Temperature in °C and humidity in %" }),
    deviceStatus(),
  ],
});
