// mcp-xs/hardware: pins and sensors as tools, one line each.
export { analogIn, type AnalogInDefinition } from "./analog-in";
export { digitalIn, type DigitalInDefinition } from "./digital-in";
export { digitalOut, type DigitalOutDefinition } from "./digital-out";
export { pwm, servo, type PwmDefinition, type ServoDefinition } from "./pulses";
export { sensor, type SensorDefinition, type SensorDriver } from "./sensor";
export { deviceStatus } from "./status";
