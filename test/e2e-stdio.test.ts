import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { assertError, BENCH, call, echo, notification, textOf } from "./support/peer";
import { engines, startStdio, type StdioSim } from "./support/sim";
import { bytes, times, toBytes } from "./support/wire";

for (const engine of engines) {
  describe(`stdio on ${engine}`, () => {
    let sim: StdioSim;
    const next = async () => JSON.parse((await sim.nextLine())!);

    describe("while it runs", () => {
      before(() => void (sim = startStdio({ engine, app: BENCH, args: ["--verbose"] })));
      after(() => sim.stop());

      it("tolerates blank lines and CRLF, and logs on standard error", async () => {
        sim.send(bytes("\ufeff\r\n\n  \t\r\n", toBytes(echo("one", 1)), "\r\n\r\n", toBytes(echo("two", 2)), "\n"));
        assert.deepEqual([textOf(await next()), textOf(await next())], ["one", "two"]);
        await sim.waitFor(/tools\/call echo \(id 2\): ok/);
      });

      it("reads a line that comes a byte at a time", async () => {
        for (const byte of bytes(toBytes(echo("é😀")), "\r\n")) await delay(1, sim.send(Uint8Array.of(byte)));
        assert.equal(textOf(await next()), "é😀");
      });

      it("takes a line of exactly the limit, and refuses a longer one by its id", async () => {
        const text = "x".repeat(8192 - toBytes(echo("")).length);
        sim.send(bytes(toBytes(echo(text)), "\r\n"));
        assert.equal(textOf(await next()), text);
        const { id, ...idless } = echo("é".repeat(100_000), "last");
        for (const message of [echo(`${text}x`), echo(text.repeat(9), "first"), { ...idless, id }]) {
          sim.send(message);
          const reply = await next();
          assertError(reply, -32600, /maxBodyBytes/);
          assert.equal(reply.id, message.id);
        }
      });

      it("lets a quick call pass a slow one", async () => {
        sim.send(call("wait", {}, "slow"));
        sim.send(echo("quick"));
        assert.equal(textOf(await next()), "quick");
        sim.send(notification("notifications/cancelled", { requestId: "slow" }));
      });

      it("keeps messages whole while its output is not read", async () => {
        sim.child.stdout.pause();
        for (let id = 0; id < 6; id++) sim.send(call(id % 2 ? "lines" : "lines_later", { size: 1500 }, id));
        await delay(800);
        sim.child.stdout.resume();
        const replies = [];
        while (replies.length < 6) replies.push(await next());
        assert.deepEqual(replies.map(({ id }) => id).sort(), [0, 1, 2, 3, 4, 5]);
        for (const reply of replies) assert.equal(textOf(reply).split("\n").length, 1501);
      });

      it("ends the line of a result that fails midway, and then answers the call with an error", async () => {
        sim.send(call("broken_lines", { size: 100 }, "broken"));
        sim.send(echo("next"));
        await assert.rejects(next(), SyntaxError);
        const reply = await next();
        assert.equal(reply.id, "broken");
        assertError(reply, -32603, /the sensor failed/);
        assert.equal(textOf(await next()), "next");
      });
    });

    it("answers every call before it exits at the end of input, even one without a line feed", async () => {
      sim = startStdio({ engine, app: BENCH });
      for (let id = 0; id < 60; id++) sim.send(call("slow_echo", { text: `${id}` }, id));
      sim.send(call("hang", {}, "hang"));
      sim.send(toBytes(call("slow_echo", { text: "60" }, 60)));
      sim.end();
      const replies = new Map();
      for (let line; (line = await sim.nextLine()) !== undefined;) replies.set(JSON.parse(line).id, JSON.parse(line));
      assert.deepEqual(
        times(61, (id) => textOf(replies.get(id))),
        times(61, String),
      );
      assertError(replies.get("hang"), 1504);
      assert.equal(await sim.exited, 0);
    });

    it("exits when nobody reads its output any more", async () => {
      sim = startStdio({ engine, app: BENCH });
      sim.send(echo("first"));
      assert.equal(textOf(await next()), "first");
      sim.child.stdout.destroy();
      sim.send(call("lines", { size: 10_000 }));
      sim.end();
      assert.equal(await sim.exited, 0);
    });
  });
}
