import { deepFreeze } from "../../src/freeze";
import { span, type Board } from "./board";

export default deepFreeze<Board>({
  name: "esp32c3",
  platform: "esp32/esp32c3",
  heapBytes: 64 * 1024,
  memory: { xsHeapBytes: 94208, stackSlots: 384, flashBytes: 0x3f0000 },
  pins: {
    all: span(0, 21),
    flash: span(12, 17),
    inputOnly: [],
    strapping: [2, 8, 9],
    moduleDependent: [11],
    console: [18, 19, 20, 21],
    analog: span(0, 4),
    analogWithoutWifi: [],
    i2c: { data: 2, clock: 3 },
    // The SDK takes channels from 4 up, and the chip has six.
    pwmChannels: 2,
  },
});
