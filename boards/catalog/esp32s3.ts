import { deepFreeze } from "../../src/freeze";
import { span, type Board } from "./board";

export default deepFreeze<Board>({
  name: "esp32s3",
  platform: "esp32/esp32s3",
  heapBytes: 64 * 1024,
  memory: { xsHeapBytes: 4928 * 16 + 78848, stackSlots: 512, flashBytes: 0x3f0000 },
  pins: {
    all: [...span(0, 21), ...span(26, 48)],
    flash: span(26, 32),
    inputOnly: [],
    strapping: [0, 3, 45, 46],
    moduleDependent: span(33, 37),
    console: [19, 20, 43, 44],
    analog: span(1, 10),
    analogWithoutWifi: span(11, 20),
    i2c: { data: 4, clock: 5 },
    pwmChannels: 4,
  },
});
