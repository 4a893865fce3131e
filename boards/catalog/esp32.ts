import { deepFreeze } from "../../src/freeze";
import { span, type Board } from "./board";

export default deepFreeze<Board>({
  name: "esp32",
  platform: "esp32/nodemcu",
  heapBytes: 64 * 1024,
  memory: { xsHeapBytes: 4928 * 16 + 78848, stackSlots: 512, flashBytes: 0x3f0000 },
  pins: {
    all: [...span(0, 19), 21, 22, 23, 25, 26, 27, ...span(32, 39)],
    flash: span(6, 11),
    inputOnly: span(34, 39),
    strapping: [0, 2, 5, 12, 15],
    moduleDependent: [16, 17, 37, 38],
    console: [1, 3],
    analog: span(32, 39),
    analogWithoutWifi: [0, 2, 4, 12, 13, 14, 15, 25, 26, 27],
    i2c: { data: 21, clock: 22 },
    pwmChannels: 4,
  },
});
