// Eight sockets for any number of clients: who waits, who yields, and what times out.
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { assertError, BENCH, call, echo, IMPATIENT, request, textOf } from "./support/peer";
import { engines, startSim, type Sim } from "./support/sim";
import { exchange, head, post, times, Wire, type Bytes } from "./support/wire";

for (const engine of engines) {
  describe(`sockets on ${engine}`, () => {
    let sim: Sim;
    const wires: Wire[] = [];
    const assertServed = async (text = "next") =>
      assert.equal(textOf((await exchange(sim.port, post(echo(text)))).json), text);

    async function open(start: Bytes = ""): Promise<Wire> {
      const wire = await Wire.open(sim.port);
      wires.push(wire);
      return wire.send(start);
    }

    afterEach(() => wires.splice(0).forEach((wire) => wire.close()));

    // Without pressure these would be kept for 10 s or more, and the tests would run out of time.
    describe("under pressure", function () {
      this.timeout(9000);
      before(async function () {
        this.timeout(120_000);
        sim = await startSim({ engine, app: BENCH });
      });
      after(() => sim.stop());

      it("closes an idle connection for a new client", async () => {
        for (let at = 0; at < 7; at++) assert.equal(textOf((await (await open(post(echo("a")))).response()).json), "a");
        await open();
        await assertServed();
        assert.equal((await wires[0].rest()).length, 0);
      });

      it("has stalled uploads yield their sockets and their memory", async () => {
        const starts = [
          "",
          "POST /mcp HT",
          head({ "Content-Length": "50" }),
          post(echo("x".repeat(8000))).subarray(0, 4000),
        ];
        for (let at = 0; at < 8; at++) await open(starts[at % 4]);
        await assertServed("y".repeat(8000));
        // The memory of either large upload is enough.
        assert.equal((await Promise.any([wires[3].response(), wires[7].response()])).status, 408);
      });

      it("serves a burst of slow calls on more connections than it has", async () => {
        const texts = times(12, (at) => `${at}`.repeat(100));
        const slow = (text: string) => exchange(sim.port, post(call("slow_echo", { text, ms: 300 })));
        assert.deepEqual(await Promise.all(texts.map(async (text) => textOf((await slow(text)).json))), texts);
      });

      it("streams a late result to a slow reader while an upload waits for memory", async () => {
        const reader = await open(post(call("lines_later", { size: 3000 })));
        reader.pace = () => delay(20);
        const [{ json }] = await Promise.all([reader.response(), ...times(4, () => assertServed("z".repeat(8000)))]);
        assert.equal(textOf(json).split("\n").length, 3001);
      });
    });

    describe("with short time-outs", () => {
      before(async () => (sim = await startSim({ engine, app: IMPATIENT })));
      after(() => sim.stop());

      it("serves a method that replaces a built-in one", async () => {
        assert.deepEqual((await exchange(sim.port, post(request("tools/list")))).json.result, {
          tools: [],
          hidden: true,
        });
      });

      it("ends silent, idle, stalled, dripping and unread connections by itself", async () => {
        const [silent, idle, stalled] = [await open(), await open(post(echo("a"))), await open("POST / HTTP/1.1\r\n")];
        const dripping = await open(head({ "Content-Length": "8000" }));
        const drip = setInterval(() => dripping.send(" "), 20);
        const unread = await open(post(call("lines", { size: 1_000_000 })));
        const late = await dripping.response().finally(() => clearInterval(drip));
        assertError(late.json, 1408, /requestMs/);
        assert.deepEqual(
          [late.status, (await stalled.response()).status, (await idle.response()).status],
          [408, 408, 200],
        );
        for (const wire of [silent, idle, stalled, dripping]) assert.equal((await wire.rest()).length, 0);
        let event;
        for (let tries = 0; tries < 300 && event !== "stream ended"; tries++, await delay(50)) {
          event = textOf((await exchange(sim.port, post(call("events")))).json);
        }
        assert.equal(event, "stream ended");
        await assert.rejects(unread.response(), /ended early/);
      });

      it("has peers that read nothing yield their sockets", async () => {
        for (let at = 0; at < 8; at++) await open(post(call("lines", { size: 1_000_000 })));
        await assertServed();
      });
    });
  });
}
