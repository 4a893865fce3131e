import { deepFreeze } from "../../src/freeze";
import { span, type Board } from "./board";

export default deepFreeze<Board>({
  name: "esp32c6",
  platform: "esp32/esp32c6",
  heapBytes: 64 * 1024,
  memory: { xsHeapBytes: 4928 * 16 + 78848, stackSlots: 512, flashBytes: 0x3f0000 },
  pins: {
    all: span(0, 30),
    flash: span(24, 30),
    inputOnly: [],
    strapping: [4, 5, 8, 9, 15],
    moduleDependent: [10, 11, 14],
    console: [12, 13, 16, 17],
    analog: span(0, 6),
    analogWithoutWifi: [],
    i2c: { data: 6, clock: 7 },
    // The SDK takes channels from 4 up, and the chip has six.
    pwmChannels: 2,
  },
});
