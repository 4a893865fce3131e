// No bytes from a peer can reboot the device or make it grow: every connection at its limits at once.
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { BENCH, call, echo, IMPATIENT, rawCall, textOf } from "./support/peer";
import { assertRecovered, explaining } from "./support/recovery";
import { startSim, startStdio, type Sim } from "./support/sim";
import { bytes, chunks, exchange, head, post, times, toBytes, Wire, type Headers } from "./support/wire";

interface Load {
  body: Buffer;
  check(reply: any): void;
}

/** The costliest messages that are within the limits of a heap. */
function loadsFor(heapBytes: number): Record<string, Load> {
  const room = heapBytes / 8 - 120;
  const values = heapBytes / 128 - 40;
  const repeat = (unit: string) => unit.repeat(room / (Buffer.byteLength(JSON.stringify(unit)) - 2));
  const echoed = (name: string, text: string): Load => ({
    body: toBytes(call(name, { text })),
    check: (reply) => assert.ok(textOf(reply) === text),
  });
  const mirrored = (name: string, args: object): Load => ({
    body: toBytes(call(name, args)),
    check: (reply) => assert.deepEqual(reply.result.structuredContent, args),
  });
  const strings = times(values, (at) => `${at}`.padEnd(12, "é").slice(0, 8).padEnd(8));
  const members = Object.fromEntries(times(values / 2, (at) => [`k${at}`.padEnd(12, "_"), `${at}`.padEnd(14, "v")]));
  const deep = JSON.parse(`${'{"a":'.repeat(14)}"${"x".repeat(room - 100)}"${"}".repeat(14)}`);
  const batch = times(heapBytes / 4096, (id) => call("slow_echo", { text: "x".repeat(400) }, id));
  return {
    "long strings": echoed("echo", repeat("x")),
    "long strings for a slow handler": echoed("slow_echo", repeat("é")),
    escapes: echoed("slow_echo", repeat('\x01"')),
    "brackets and commas in a string": echoed("echo", repeat(`[{${"x".repeat(28)},`)),
    "the most strings": mirrored("slow_open", { items: strings }),
    "the most objects": mirrored("slow_open", { items: times(values / 4, () => ({})) }),
    "the most names": mirrored("slow_open", members),
    "the deepest nesting": mirrored("slow_open", deep),
    batches: {
      body: toBytes(batch),
      check: (replies) => replies.forEach((reply: any) => isBusy(reply) || assert.equal(textOf(reply), "x".repeat(400))),
    },
  };
}

const isBusy = (reply: any) => reply.error?.code === 1503;

/** The heads that take most to parse and to keep: the longest that is remembered, and the longest of all. */
function headersFor(heapBytes: number): Headers[] {
  const params = (count: number, size: number) =>
    Object.fromEntries(times(count, (at) => [`Mcp-Param-${at}`, "v".repeat(Math.max(size - 17, 0))]));
  const remembered = Math.max(640, heapBytes / 64) - 100;
  return [{}, params(Math.min(remembered / 17, heapBytes / 512 - 3), 17), params(heapBytes / 512 - 3, 31)];
}

for (const heap of [64, 16]) {
  describe(`the worst case in ${heap} KB on XS`, () => {
    const heapBytes = heap * 1024;
    const args = ["--heap", `${heap}k`];
    const loads = Object.entries(loadsFor(heapBytes));

    function overHttp(app: string) {
      let sim: Sim;
      const wires: Wire[] = [];
      const open = async () => wires[wires.push(await Wire.open(sim.port)) - 1];
      const assertServing = async () => assert.equal(textOf((await exchange(sim.port, post(echo("next")))).json), "next");

      beforeEach(async () => {
        if (sim?.child.exitCode === null) return;
        sim = await startSim({ app, args });
        // What a server sets up on first use is no growth.
        await Promise.all(times(9, () => exchange(sim.port, post(call("slow_echo", { text: "" })))));
      });
      after(() => sim.stop());

      return (what: string, work: (eight: () => Promise<Wire[]>) => Promise<void>) =>
        it(`survives ${what}`, async () => {
          const before = await sim.heap();
          const closeAll = () => wires.splice(0).forEach((wire) => wire.close());
          const eight = () => (closeAll(), Promise.all(times(8, open)));
          await explaining(sim, () => work(eight).then(assertServing).finally(closeAll));
          await assertRecovered(sim, before);
        });
    }

    describe("over HTTP", () => {
      const survives = overHttp(BENCH);

      for (const [what, { body, check }] of loads) {
        survives(`${what} on every connection, and serves them`, async (eight) => {
          const requests = [
            ...headersFor(heapBytes).map((headers) => post(body, headers)),
            bytes(head({ "Transfer-Encoding": "chunked" }), chunks(body, 300)),
          ];
          for (const request of requests) {
            const wires = await eight();
            // The pause has every connection in mid-request at once.
            for (const wire of wires) wire.send(request.subarray(0, -1));
            await delay(20);
            const replies = await Promise.all(wires.map((wire) => wire.send(request.subarray(-1)).response()));
            const served = replies.filter(({ json }) => !isBusy(json));
            assert.ok(served.length > 0, "all were refused");
            for (const { json } of served) check(json);
          }
        });
      }

      survives("the largest message while the other connections remember their heads", async (eight) => {
        for (const [, { body, check }] of loads) {
          const [last, ...others] = await eight();
          others.pop()!.close();
          for (const wire of others) assert.equal(textOf((await wire.send(post(echo("a"), headersFor(heapBytes)[1])).response()).json), "a");
          check((await last.send(post(body)).response()).json);
        }
      });

      survives("tens of thousands of new header names", async (eight) => {
        const [wire, ...others] = await eight();
        for (const other of others) other.close();
        for (let round = 0; round < 1000; round++) {
          const headers = Object.fromEntries(times(24, (at) => [`${at % 2 ? "Mcp-Param" : "X"}-${round}-${at}`, "1"]));
          assert.equal(textOf((await wire.send(post(echo("hi"), headers)).response()).json), "hi");
        }
      });

      survives("oversize heads and bodies, and conflicting lengths", async (eight) => {
        for (const [status, request] of [
          [431, head({ Cookie: "\xff".repeat(100_000) })],
          [431, bytes("POST / HTTP/1.1\n", "a:\n".repeat(heapBytes / 50), "\n")],
          [413, bytes(head({ "Transfer-Encoding": "chunked" }), chunks(Buffer.alloc(100_000), 100))],
          [400, post(echo("x"), { "content-length": "1" })],
        ] as const) {
          for (const response of await Promise.all((await eight()).map((wire) => wire.send(request).response()))) {
            assert.ok(response.status === status || isBusy(response.json), response.text);
          }
        }
      });

      survives("resets at every stage of an exchange", async (eight) => {
        const requests = [call("lines", { size: 100_000 }), call("wait"), call("slow_echo", { text: "x".repeat(1500) })];
        for (let round = 0; round < 30; round++) {
          const request = post(requests[round % 3], round % 2 ? { Expect: "100-continue" } : {});
          const wires = await eight();
          wires.forEach((wire, at) => wire.send(request.subarray(0, (request.length * at) / 4)));
          await delay(round % 5);
          for (const wire of wires) wire.socket.resetAndDestroy();
        }
      });
    });

    describe("over HTTP, from peers that stop", () => {
      const survives = overHttp(IMPATIENT);

      survives("stalled uploads", async (eight) => {
        const wires = (await eight()).map((wire) => wire.send(post(loads[0][1].body).subarray(0, -1)));
        for (const { status } of await Promise.all(wires.map((wire) => wire.response()))) assert.match(`${status}`, /408|503/);
      });

      survives("unread streams", async (eight) => {
        for (const wire of await eight()) wire.send(post(call("lines", { size: 1_000_000 })));
        await delay(300);
      });

      survives("unread replies to the largest messages", async (eight) => {
        (await eight()).forEach((wire, at) => wire.send(...times(200, () => post(loads[at][1].body))));
        await delay(1500);
      });
    });

    it("survives them all in a row over stdio, while its output is not read", async () => {
      const sim = startStdio({ app: BENCH, args });
      const next = async () => JSON.parse((await sim.nextLine())!);
      const assertServing = async () => {
        sim.send(bytes(rawCall("slow_echo", '{"text":"next"}'), "\n"));
        assert.equal(textOf(await next()), "next");
      };
      await explaining(sim, async () => {
        await assertServing();
        const before = await sim.heap();
        for (const [, { body, check }] of loads) {
          sim.child.stdout.pause();
          for (let count = 0; count < 20; count++) sim.send(bytes(body, "\n"));
          await delay(100);
          sim.child.stdout.resume();
          const replies = await Promise.all(times(20, next));
          check(replies.find((reply) => !isBusy(reply)));
          for (const reply of replies) if (!isBusy(reply)) check(reply);
        }
        await assertServing();
        await assertRecovered(sim, before);
      }).finally(sim.stop);
    });
  });
}
