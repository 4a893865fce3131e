/// <reference path="../../node_modules/@moddable/typings/embedded_io/digital.d.ts" />
/// <reference path="../../node_modules/@moddable/typings/embedded_io/analog.d.ts" />
/// <reference path="../../node_modules/@moddable/typings/embedded_io/pwm.d.ts" />
/// <reference path="../../node_modules/@moddable/typings/embedded_io/i2c.d.ts" />
/// <reference path="../../node_modules/@moddable/typings/embedded_io/smbus.d.ts" />

/** The SDK's sensor drivers, which have no typings of their own. */
declare module "embedded:sensor/*" {
  const Driver: import("./sensor").SensorDriver;
  export default Driver;
}
