// What stops a build, and what a bundle leaves out.
import assert from "node:assert/strict";
import { boardNamed, BOARDS } from "../boards/catalog/index";
import { bundle } from "../cli/bundle";
import { call, textOf } from "./support/peer";
import { startStdio } from "./support/sim";

const entryOf = (tools: string) => `
  import Chip from "embedded:sensor/Temperature/TMP102";
  import Analog from "embedded:io/analog";
  import { defineServer } from "mcp-xs";
  import { analogIn, digitalIn, digitalOut, pwm, sensor, servo } from "mcp-xs/hardware";
  export default defineServer({ name: "a", version: "1", tools: [${tools}] });`;

/** The message with which loading fails, if it does. */
async function mistakeIn(board: string, tools: string): Promise<string | undefined> {
  const program = await bundle({ entry: entryOf(tools), engine: "node", board: boardNamed(board) });
  const { console } = globalThis;
  try {
    await import(`data:text/javascript,${encodeURIComponent(program.slice(program.indexOf("\n")))}`);
  } catch (error) {
    return (error as Error).message;
  } finally {
    globalThis.console = console;
  }
}

describe("the board catalogue", () => {
  it("finds a board by name or platform, and takes other platforms without pins", () => {
    assert.equal(boardNamed("ESP32-C3").platform, "esp32/esp32c3");
    assert.equal(boardNamed("esp32/nodemcu"), BOARDS[0]);
    assert.deepEqual([boardNamed("pico/pico_w").platform, boardNamed("pico/pico_w").pins], ["pico/pico_w", undefined]);
    for (const name of ["esp32c4", "", "-m", "a b", "../x"]) assert.throws(() => boardNamed(name), /is not a board/);
  });

  it("marks only pins that the chip has", () => {
    assert.deepEqual(
      BOARDS.map(({ pins }) => pins!.all.length),
      [34, 45, 22, 31],
    );
    for (const { pins } of BOARDS) {
      const marked = [...Object.values(pins!).filter(Array.isArray).flat(), pins!.i2c.data, pins!.i2c.clock];
      assert.deepEqual(
        marked.filter((pin) => !pins!.all.includes(pin)),
        [],
      );
    }
  });

  for (const { name } of BOARDS) {
    it(`runs the greenhouse on the ${name}`, async () => {
      const sim = startStdio({ app: "examples/greenhouse.ts", args: ["--board", name] });
      for (const tool of ["read_door", "read_soil", "read_air"]) sim.send(call(tool));
      sim.send(call("set_pump", { on: true }));
      sim.end();
      let last;
      for (let replies = 0; replies < 4; replies++) last = textOf(JSON.parse((await sim.nextLine())!));
      assert.equal(last, "pump is on, and will be off in 30 s.");
      assert.deepEqual([await sim.exited, sim.stderr()], [0, ""]);
    });
  }
});

describe("declaring hardware", () => {
  const out = (pin: unknown, more = "", name = "a") => `digitalOut({ name: "${name}", pin: ${pin}, ${more} })`;
  const mistakes: [board: string, tools: string, message: RegExp][] = [
    ["esp32", out(6), /^digitalOut "a": on the esp32, GPIO 6 is wired to the flash chip. GPIO 4 would work.$/],
    ["esp32", `${out(34)}, ${out(4, "", "b")}`, /GPIO 34 is input-only. GPIO 13 would work/],
    ["esp32c3", out(26), /on the esp32c3, GPIO 26 does not exist. GPIO 0 would work/],
    ["esp32", `${out(4)}, ${out(4, "", "b")}`, /^digitalOut "b": GPIO 4 is already used by digitalOut "a". GPIO 13/],
    ["pico/pico_w", `${out(6)}, ${out(6, "", "b")}`, /already used/],
    ["esp32", `${out(21)}, sensor({ name: "b", driver: Chip })`, /^sensor "b": GPIO 21 is already used/],
    ["esp32", `digitalIn({ name: "a", pin: 34, pull: "up" })`, /has no pull resistors/],
    ["esp32", `analogIn({ name: "a", pin: 25 })`, /ADC2, whose readings fail while Wi-Fi is on.* GPIO 32 would work/],
    ["esp32c3", `analogIn({ name: "a", pin: 5 })`, /cannot read analog values/],
    [
      "esp32",
      `sensor({ name: "a", driver: Chip, options: { sensor: { io: Analog, pin: 18 } } })`,
      /cannot read analog/,
    ],
    ["esp32c6", [1, 2, 3].map((pin) => `pwm({ name: "p${pin}", pin: ${pin} })`).join(), /^pwm "p3".* 2 PWM outputs/],
    ["pico/pico_w", `sensor({ name: "a", driver: Chip })`, /I²C pins are not known/],
    ["esp32", out(4.5), /a pin is a GPIO number/],
    ["esp32", out('"D4"'), /"pin" must be a number/],
    ["esp32", out(4, "maxOnMS: 5"), /"maxOnMS" is not a field/],
    ["esp32", out(4, 'maxOnMs: "30s"'), /maxOnMs must be a number from 1/],
    ["esp32", out(4, "safe: 0"), /safe must be true or false/],
    ["esp32", `servo({ name: "a", pin: 4, maxDegrees: 90, safe: 100 })`, /safe must be a number from 0 to 90/],
    ["esp32", `analogIn({ name: "a", pin: 34, range: [1, 1] })`, /two different numbers/],
  ];
  for (const [board, tools, message] of mistakes) {
    it(`refuses ${tools} on the ${board}`, async () => assert.match((await mistakeIn(board, tools))!, message));
  }

  it("allows a shared bus, ADC2 without Wi-Fi, and any pin of an unknown board", async () => {
    const shared = `sensor({ name: "a", driver: Chip }),
      sensor({ name: "b", driver: Chip, options: { sensor: { address: 0x49 } } }),
      analogIn({ name: "c", pin: 25, withoutWifi: true })`;
    assert.equal(await mistakeIn("esp32", shared), undefined);
    assert.equal(await mistakeIn("pico/pico_w", out(6)), undefined);
  });

  it("bundles one board's data, and for an output nothing of resources or PWM", async () => {
    const program = await bundle({ entry: entryOf(out(4)), engine: "xs", board: boardNamed("esp32c6") });
    const has = ["esp32/esp32c6", "esp32/nodemcu", "resources/read", "subscriptions/listen", "no ledc channel"];
    assert.deepEqual(
      has.filter((text) => program.includes(text)),
      ["esp32/esp32c6"],
    );
  });
});
