// CoAP on a bad network, and among peers that vanish, flood or send nonsense.
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { generate } from "coap-packet";
import { CoapClientTransport } from "../cli/client/coap-transport";
import { eventually } from "./fixtures/features/client";
import { jsonOf, lossyRelay, pathOf } from "./support/coap";
import { count, COUNTER, letters, overHttp, servingCoap, tallyOf, TOKEN } from "./support/counter";
import { mutate, Random } from "./support/mutate";
import { call, META, request, textOf, withMeta } from "./support/peer";
import { assertRecovered, explaining } from "./support/recovery";
import { engines, type Heap } from "./support/sim";

const listen = withMeta(request("subscriptions/listen", { notifications: { toolsListChanged: true } }), {
  ...META,
  "mcp-xs/token": TOKEN,
});

for (const engine of engines) {
  describe(`CoAP under faults on ${engine}`, () => {
    const bench = servingCoap({ engine, app: COUNTER });
    let baseline: Heap;

    async function assertServes() {
      const peer = await bench.peer();
      const served = async () => jsonOf(await peer.insist(peer.post(count({ key: 511 })))).result;
      await eventually(served, "a call to be served");
    }

    /** Uses each part once, since what is made on first use stays. */
    before(async () => {
      await overHttp(bench.sim, "reset");
      const transport = new CoapClientTransport(bench.sim.coapUrl, { token: TOKEN });
      const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
      await client.connect(transport);
      await client.callTool({ name: "count", arguments: { ms: 1, size: 3000, padding: "é".repeat(1000) } });
      await transport.send({ ...listen, id: "listen" });
      await client.close();
      const stranger = await bench.peer();
      await stranger.ask(stranger.post(request("ping", { _meta: { "mcp-xs/token": 0 } })));
      await overHttp(bench.sim, "count", { size: 2000 });
      // Until the peer and its record have lapsed.
      if (engine === "xs") baseline = await delay(3500).then(bench.sim.heap);
    });

    it("answers or clearly fails each call, and runs none twice, with 20% lost, repeated and delayed", async () => {
      const shapes = [{}, { ms: 5 }, { size: 2500 }, { padding: "x".repeat(2500) }, { ms: 1, steps: 3, size: 1200 }];
      const answered: number[] = [];
      async function callThrough(seed: number) {
        const relay = await lossyRelay(bench.sim.coapPort, seed, 0.2);
        const transport = new CoapClientTransport(relay.url, { token: TOKEN, ackMs: 20 });
        await transport.start();
        for (let key = seed * 25; key < seed * 25 + 25; key++) {
          const shape: any = shapes[key % shapes.length];
          const progress: number[] = [];
          const reply = await new Promise<any>((resolve) => {
            transport.onmessage = (message: any) =>
              message.id === key ? resolve(message) : progress.push(message.params?.progress);
            transport.send(count({ key, ...shape }, key, { progressToken: key })).catch((error) => resolve({ error }));
          });
          if (reply.error) assert.match(reply.error.message, /does not answer|Duplicate|dropped the exchange|Busy/);
          else {
            assert.equal(textOf(reply), shape.size ? letters(shape.size) : `ran ${key}`);
            assert.deepEqual(progress, [...new Set(progress)].sort());
            answered.push(key);
          }
        }
        await transport.close();
        await delay(150).then(relay.close);
        assert.ok(Object.values(relay.counts).every((times) => times > 10));
      }
      await Promise.all([0, 1, 2, 3].map(callThrough));
      const { runs } = await tallyOf(bench.sim);
      assert.equal(Math.max(...runs), 1);
      assert.ok(answered.length >= 50 && answered.every((key) => runs[key] === 1), `${answered.length} were answered`);
    });

    it("sends a peer without the token at most twice what it sent, and nothing later", async () => {
      const peer = await bench.peer();
      const probes = [
        peer.post(undefined, {}, { code: "GET", token: Buffer.of(), options: pathOf(".well-known/core") }),
        ...["", "{", "1", "[1,1,1,1]", "[".repeat(40), '{"id":1}'].map((body) =>
          peer.post(body, {}, { token: Buffer.of() }),
        ),
        peer.post(request("tools/list")),
        peer.post(request("tools/list", {}, "\u2028".repeat(80))),
        peer.post(call("count", { ms: 1, size: 9000 }), { Observe: 0 }),
        peer.post(undefined, { Block2: 0x16 }),
        peer.post("x".repeat(16), { Block1: 8 }),
        peer.post(undefined, { Block1: 8, Size1: 1e6 }),
      ];
      for (const probe of probes) {
        await peer.ask(probe);
        assert.ok(peer.received.at(-1)!.length <= generate(probe).length * 2, `${probe.payload}`);
      }
      // Longer than all retransmissions would take.
      await delay(1000);
      assert.equal(peer.received.length, probes.length);
    });

    it("drops abandoned downloads, uploads and observers", async () => {
      await explaining(bench.sim, async () => {
        for (let key = 0; key < 36; key++) {
          const peer = await bench.peer();
          if (key % 3 === 0) peer.send(peer.post(count({ key, size: 100_000 })));
          else if (key % 3 === 1) peer.send(peer.post(listen, { Observe: 0 }));
          else
            for (let block = 0; block < 7; block++) peer.send(peer.post(" ".repeat(1024), { Block1: block * 16 + 14 }));
          await peer.ping();
        }
        await assertServes();
        assert.ok((await overHttp(bench.sim, "count", { padding: "x".repeat(8000) })).result);
        const peer = await bench.peer();
        await eventually(
          async () =>
            (await peer.insist(peer.post(count({ ms: 25_000, steps: 1 }, 1, { progressToken: 1 }), { Observe: 0 })))
              .code === "0.00",
          "room",
        );
        await eventually(
          async () => (await tallyOf(bench.sim)).cancelled === 1,
          "the silent observer's call to be cancelled",
        );
      });
    });

    it("outlasts floods from many ports, with the token and without", async () => {
      await explaining(bench.sim, async () => {
        const wide = { key: 510, padding: Array(200).fill({}) };
        for (let key = 0; key < 300; key++) {
          const peer = await bench.peer();
          for (const args of [{ key, ms: 50, size: 5000 }, wide]) {
            peer.send(peer.post(call("count", args)));
            peer.send(peer.post(count(args), { Observe: key % 2 ? 0 : 2 }));
          }
          await peer.ping();
        }
        await assertServes();
        assert.equal(Math.max(...(await tallyOf(bench.sim)).runs.slice(0, 300)), 1);
      });
    });

    it("outlasts random bytes and spoiled requests", async () => {
      await explaining(bench.sim, async () => {
        const random = new Random(7);
        const peer = await bench.peer();
        const options: Record<string, number>[] = [
          {},
          { Observe: 0 },
          { Block1: 8 },
          { Block1: 0x16 },
          { Block2: 0x10 },
          { Block2: 0 },
        ];
        for (let round = 0; round < 4000; round++) {
          const noise = random.bytes(random.size(1400));
          const valid = generate(peer.post(count({ size: random.below(1500) }), random.pick(options)));
          peer.send(round % 4 ? mutate(random, valid).subarray(0, 1472) : noise);
          if (round % 20 === 0) await peer.ping();
        }
        await assertServes();
      });
    });

    if (engine === "xs")
      it("has its heap back where it was after all that", () =>
        delay(3000).then(() => assertRecovered(bench.sim, baseline)));
  });
}

describe("CoAP in a heap of 24 KB", () => {
  const bench = servingCoap({ app: COUNTER, args: ["--heap", "24k"] });

  it("outlasts the heaviest requests from many ports, and then serves", async () => {
    await explaining(bench.sim, async () => {
      const shapes = [
        { size: 50_000 },
        { ms: 200, steps: 9, size: 5000 },
        { padding: Array(300).fill({}) },
        { padding: "é".repeat(550) },
      ];
      for (let key = 0; key < 120; key++) {
        const peer = await bench.peer();
        for (const shape of shapes.slice(key % 4))
          peer.send(peer.post(count(shape, 1, { progressToken: 1 }), { Observe: 0 }));
        for (let block = 0; block < 3; block++) peer.send(peer.post(" ".repeat(1024), { Block1: block * 16 + 14 }));
        await peer.ping();
      }
      const peer = await bench.peer();
      await eventually(async () => jsonOf(await peer.insist(peer.post(count({})))).result, "a call to be served");
    });
  });
});
