// No bytes from a peer can reboot the device or make it grow: every connection at its limits at once.
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { limitsFor } from "../src/limits";
import { headersFor, isBusy, loadsFor } from "./support/loads";
import { BENCH, call, echo, IMPATIENT, rawCall, textOf } from "./support/peer";
import { assertRecovered, explaining } from "./support/recovery";
import { startSim, startStdio, type Sim } from "./support/sim";
import { bytes, chunks, exchange, head, post, times, Wire } from "./support/wire";

for (const heap of [64, 16]) {
  describe(`the worst case in ${heap} KB on XS`, () => {
    const limits = limitsFor(heap * 1024);
    const args = ["--heap", `${heap}k`];
    const loads = Object.entries(loadsFor(limits));

    function overHttp(app: string) {
      let sim: Sim;
      const wires: Wire[] = [];
      const open = async () => wires[wires.push(await Wire.open(sim.port)) - 1];
      const assertServing = async () =>
        assert.equal(textOf((await exchange(sim.port, post(echo("next")))).json), "next");

      beforeEach(async () => {
        if (sim?.child.exitCode === null) return;
        sim = await startSim({ app, args });
        // What a server sets up on first use is no growth.
        await Promise.all(times(9, () => exchange(sim.port, post(call("slow_echo", { text: "" })))));
      });
      after(() => sim.stop());

      return (what: string, work: (connect: (count?: number) => Promise<Wire[]>) => Promise<void>) =>
        it(`survives ${what}`, async () => {
          const before = await sim.heap();
          const closeAll = () => wires.splice(0).forEach((wire) => wire.close());
          const connect = (count = 8) => (closeAll(), Promise.all(times(count, open)));
          await explaining(sim, () => work(connect).then(assertServing).finally(closeAll));
          await assertRecovered(sim, before);
        });
    }

    describe("over HTTP", () => {
      const survives = overHttp(BENCH);

      for (const [what, { body, check }] of loads) {
        survives(`${what} on every connection, and serves them`, async (connect) => {
          const requests = [
            ...headersFor(limits).map((headers) => post(body, headers)),
            bytes(head({ "Transfer-Encoding": "chunked" }), chunks(body, 300)),
          ];
          for (const request of requests) {
            const wires = await connect();
            // The pause has every connection in mid-request at once.
            for (const wire of wires) wire.send(request.subarray(0, -1));
            await delay(20);
            const replies = await Promise.all(wires.map((wire) => wire.send(request.subarray(-1)).response()));
            const served = replies.filter(({ json }) => !isBusy(json));
            assert.ok(served.length > 0 || request !== requests[0], "all were refused");
            for (const { json } of served) check(json);
          }
        });
      }

      survives("a different one of them on each connection", async (connect) => {
        for (let round = 0; round < loads.length * 3; round++) {
          const ask = async (wire: Wire, at: number) => {
            const [, { body, check }] = loads[(round + at * (1 + (round % 3))) % loads.length];
            const { json } = await wire.send(post(body, headersFor(limits)[(round + at) % 3])).response();
            if (!isBusy(json)) check(json);
            wire.close();
          };
          await Promise.all((await connect()).map(ask));
        }
      });

      survives("the largest message while the other connections remember their heads", async (connect) => {
        for (const [, { body, check }] of loads) {
          // One socket stays free, since a crowded server would close the others.
          const [last, ...others] = await connect(limits.maxConnections - 1);
          for (const wire of others)
            assert.equal(textOf((await wire.send(post(echo("a"), headersFor(limits)[1])).response()).json), "a");
          check((await last.send(post(body)).response()).json);
        }
      });

      survives("tens of thousands of new header names", async (connect) => {
        const [wire] = await connect(1);
        for (let round = 0; round < 1200; round++) {
          const headers = Object.fromEntries(times(18, (at) => [`${at % 4 ? "X" : "Mcp-Param"}-${round}-${at}`, "1"]));
          assert.equal(textOf((await wire.send(post(echo("hi"), headers)).response()).json), "hi");
        }
      });

      survives("oversize heads and bodies, and conflicting lengths", async (connect) => {
        for (const [status, request] of [
          [431, head({ Cookie: "\xff".repeat(100_000) })],
          [431, bytes("POST / HTTP/1.1\n", "a:\n".repeat(limits.maxHeaders + 1), "\n")],
          [413, bytes(head({ "Transfer-Encoding": "chunked" }), chunks(Buffer.alloc(100_000), 100))],
          [400, post(echo("x"), { "content-length": "1" })],
        ] as const) {
          const responses = (await connect()).map((wire) =>
            wire
              .send(request)
              .response()
              .finally(() => wire.close()),
          );
          for (const response of await Promise.all(responses)) {
            assert.ok(response.status === status || isBusy(response.json), response.text);
          }
        }
      });

      survives("resets at every stage of an exchange", async (connect) => {
        const requests = [
          call("lines", { size: 100_000 }),
          call("wait"),
          call("slow_echo", { text: "x".repeat(1000) }),
        ];
        for (let round = 0; round < 30; round++) {
          const request = post(requests[round % 3], round % 2 ? { Expect: "100-continue" } : {});
          const wires = await connect();
          wires.forEach((wire, at) => wire.send(request.subarray(0, (request.length * at) / 4)));
          await delay(round % 5);
          for (const wire of wires) wire.socket.resetAndDestroy();
        }
      });
    });

    describe("over HTTP, from peers that stop", () => {
      const survives = overHttp(IMPATIENT);

      survives("stalled uploads", async (connect) => {
        const wires = (await connect()).map((wire) => wire.send(post(loads[0][1].body).subarray(0, -1)));
        for (const { status } of await Promise.all(wires.map((wire) => wire.response())))
          assert.match(`${status}`, /408|503/);
      });

      survives("unread streams", async (connect) => {
        for (const wire of await connect()) wire.send(post(call("lines", { size: 1_000_000 })));
        await delay(300);
      });

      survives("unread replies to the largest messages", async (connect) => {
        (await connect()).forEach((wire, at) => wire.send(...times(200, () => post(loads[at + 2][1].body))));
        await delay(500);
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
          for (let count = 0; count < 10; count++) sim.send(bytes(body, "\n"));
          await delay(50);
          sim.child.stdout.resume();
          const replies = await Promise.all(times(10, next));
          check(replies.find((reply) => !isBusy(reply)));
          for (const reply of replies) if (!isBusy(reply)) check(reply);
        }
        await assertServing();
        await assertRecovered(sim, before);
      }).finally(sim.stop);
    });
  });
}
