import I2C from "./i2c";

/** embedded:io/smbus, with no chip on the bus. */
export default class SMBus extends I2C {}

const { read, write, writeRead } = I2C.prototype;

Object.assign(SMBus.prototype, {
  readUint8: writeRead,
  readUint16: writeRead,
  readBuffer: writeRead,
  writeUint8: write,
  writeUint16: write,
  writeBuffer: write,
  sendByte: write,
  receiveByte: read,
  readQuick: read,
  writeQuick: write,
});
