// CoAP on the wire, a datagram at a time, and against clients that are not ours.
import assert from "node:assert/strict";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { Agent, request as coapRequest } from "coap";
import { numberIn } from "../cli/client/coap-endpoint";
import { eventually } from "./fixtures/features/client";
import { cli } from "./support/cli";
import { jsonOf, pathOf, startCoapSim } from "./support/coap";
import { count, letters, PATIENT_COUNTER, servingCoap, tallyOf, TOKEN } from "./support/counter";
import { assertError, call, META, notification, textOf, withMeta } from "./support/peer";
import { engines, root, run, simCommand } from "./support/sim";

const signed = (message: object) => withMeta(message, { "mcp-xs/token": TOKEN });

for (const engine of engines) {
  describe(`CoAP on ${engine}`, () => {
    const bench = servingCoap({ engine, app: PATIENT_COUNTER });
    const cancellations = (wanted: number) =>
      eventually(async () => (await tallyOf(bench.sim)).cancelled === wanted, "the cancellation");

    it("answers a call with 2.05, a notification with 2.04, and a non-confirmable request in kind", async () => {
      const peer = await bench.peer();
      const request = peer.post(count({ key: 1 }));
      const reply = await peer.ask(request);
      assert.deepEqual([reply.code, reply.token, numberIn(reply, "Content-Format")], ["2.05", request.token, 50]);
      assert.equal(textOf(jsonOf(reply)), "ran 1");
      const accepted = await peer.ask(peer.post(signed(notification("notifications/initialized"))));
      assert.deepEqual([accepted.code, accepted.payload.length], ["2.04", 0]);
      for (const ms of [undefined, 5]) {
        peer.send(peer.post(count({ key: 2, ms }), {}, { confirmable: false }));
        const loose = await peer.next();
        assert.deepEqual([loose.ack, loose.confirmable, textOf(jsonOf(loose))], [false, false, "ran 2"]);
      }
    });

    it("lists itself in /.well-known/core, and refuses what it does not serve", async () => {
      const peer = await bench.peer();
      const links = await peer.ask(peer.post(undefined, {}, { code: "GET", options: pathOf(".well-known/core") }));
      assert.deepEqual([`${links.payload}`, numberIn(links, "Content-Format")], ['</mcp>;ct=50;rt="mcp.server"', 40]);
      const refused: [string, Record<string, number>, object?][] = [
        ["4.04", {}, { options: pathOf("other") }],
        ["4.05", {}, { code: "GET" }],
        ["4.15", { "Content-Format": 60 }],
        ["4.06", { Accept: 60 }],
        ["4.02", { "If-Match": 1 }],
        ["5.05", { "Proxy-Scheme": 1 }],
        ["4.00", { Block2: 7 }],
        ["4.08", { Block2: 0x16 }],
        ["4.08", { Block1: 0x16 }],
        ["4.13", { Block1: 6, Size1: 9000 }],
      ];
      for (const [code, options, more] of refused)
        assert.equal((await peer.ask(peer.post(count({}), options, more))).code, code);
      assert.equal((await tallyOf(bench.sim)).runs[0], 0);
    });

    it("runs nothing without the token, even for a port that has shown it", async () => {
      const peer = await bench.peer();
      for (const body of [call("count", { key: 2 }), count({ key: 2 }, 1, { "mcp-xs/token": "wrong" })]) {
        await peer.ask(peer.post(count({ key: 1 })));
        const reply = await peer.ask(peer.post(body));
        assert.equal(reply.code, "4.01");
        assertError(jsonOf(reply), 1401);
      }
      assert.equal((await tallyOf(bench.sim)).runs[2], 0);
    });

    it("gives a duplicate the first reply, and an error once that is gone", async () => {
      const peer = await bench.peer();
      const request = peer.post(count({ key: 1 }));
      assert.deepEqual(await peer.ask(request), await peer.ask(request));
      for (let more = 0; more < 40; more++) {
        await peer.ask(peer.post(count({ key: 2 + more })));
        assertError(jsonOf(await peer.ask(request)), 1409, /not run again/);
      }
      assert.equal((await tallyOf(bench.sim)).runs[1], 1);
    });

    it("remembers each of an unbroken run of requests, and checks the token of each", async () => {
      const peer = await bench.peer();
      const requests = [];
      for (const length of [1, 3, 31, 32, 40]) {
        for (let left = length; left > 0; left--)
          await peer.ask(requests[requests.push(peer.post(count({ key: requests.length }))) - 1]);
        assert.equal((await peer.ask(peer.post(call("count", { key: 0 })))).code, "4.01");
        assert.ok(jsonOf(await peer.ask(requests.at(-1))).result);
        for (const request of requests.slice(0, -1)) assertError(jsonOf(await peer.ask(request)), 1409);
      }
      assert.equal((await tallyOf(bench.sim)).runs.join("").replace(/0+$/, ""), "1".repeat(requests.length));
    });

    it("takes ids that are out of order, wrap or jump, once each", async () => {
      const peer = await bench.peer();
      const ids = [65534, 1, 65535, 0, 65533, 30000, 2, 30001, 20000];
      const ask = (key: number) => peer.ask(peer.post(count({ key }), {}, { messageId: ids[key] }));
      for (const key of ids.keys()) assert.equal(textOf(jsonOf(await ask(key))), `ran ${key}`);
      for (const key of ids.keys()) await ask(key);
      assert.deepEqual((await tallyOf(bench.sim)).runs.slice(0, ids.length), Array(ids.length).fill(1));
    });

    it("acknowledges a slow call at once, and repeats its reply until that is acknowledged", async () => {
      const peer = await bench.peer();
      const request = peer.post(count({ key: 1, ms: 100 }));
      assert.deepEqual([(await peer.ask(request)).code, (await peer.ask(request)).code], ["0.00", "0.00"]);
      const reply = await eventually(async () => peer.received.find((datagram) => datagram.length > 4), "the reply");
      const again = await peer.next(() => peer.received.filter((datagram) => datagram.equals(reply)).length > 1);
      assert.deepEqual([again.confirmable, again.token, textOf(jsonOf(again))], [true, request.token, "ran 1"]);
      peer.acknowledge(again);
      assert.equal((await tallyOf(bench.sim)).runs[1], 1);
    });

    it("sends progress as notifications, and the reply without Observe", async () => {
      const peer = await bench.peer();
      peer.send(peer.post(count({ key: 1, ms: 1, steps: 2 }, 1, { progressToken: 7 }), { Observe: 0 }));
      const seen = [];
      for (let left = 3; left > 0; left--) {
        const packet = await peer.next(({ confirmable }) => confirmable);
        peer.acknowledge(packet);
        seen.push([numberIn(packet, "Observe"), jsonOf(packet).params?.progress ?? textOf(jsonOf(packet))]);
      }
      assert.deepEqual(seen, [
        [1, 1],
        [2, 2],
        [undefined, "ran 1"],
      ]);
    });

    it("cancels on a reset, on Observe 1, and on notifications/cancelled from the same port alone", async () => {
      const [peer, other] = [await bench.peer(), await bench.peer()];
      const slow = (id: number, steps = 0) =>
        peer.post(count({ ms: 20_000, steps }, id, { ...META, progressToken: 1 }), { Observe: 0 });
      peer.send(slow(1, 1));
      peer.send({
        code: "0.00",
        reset: true,
        messageId: (await peer.next(({ confirmable }) => confirmable)).messageId,
      });
      await cancellations(1);
      const observed = slow(2);
      await peer.ask(observed);
      await peer.ask(peer.post(undefined, { Observe: 1 }, { token: observed.token }));
      await cancellations(2);
      await peer.ask(slow(3));
      const cancel = signed(notification("notifications/cancelled", { requestId: 3 }));
      await other.ask(other.post(cancel));
      assert.equal((await tallyOf(bench.sim)).cancelled, 2);
      await peer.ask(peer.post(cancel));
      await cancellations(3);
    });

    it("sends blocks of the size asked for, also when that shrinks and tokens change", async () => {
      const peer = await bench.peer();
      let reply = await peer.ask(peer.post(count({ size: 3000 }), { Block2: 4 }));
      assert.equal(reply.payload.length, 256);
      let body = reply.payload;
      while (numberIn(reply, "Block2")! & 8) {
        const request = peer.post(undefined, { Block2: (body.length / 64) * 16 + 2 });
        assert.deepEqual((reply = await peer.ask(request)), await peer.ask(request));
        body = Buffer.concat([body, reply.payload]);
      }
      assert.equal(textOf(JSON.parse(`${body}`)), letters(3000));
    });

    it("serves the coap package's client, in blocks both ways, a result of five times its heap", async () => {
      const agent = new Agent({ type: "udp4" });
      const request = coapRequest({
        agent,
        hostname: "127.0.0.1",
        port: bench.sim.coapPort,
        pathname: "/mcp",
        method: "POST",
      });
      request.setOption("Content-Format", "application/json").setOption("Block1", Buffer.of(5));
      request.end(Buffer.from(JSON.stringify(count({ size: 170_000, padding: "x".repeat(7000) }))));
      const [response] = await once(request, "response");
      assert.equal(textOf(JSON.parse(await text(response))), letters(170_000));
    });

    it("is reached by the command line", async () => {
      const { coapUrl } = bench.sim;
      assert.match((await cli(root, ["call", coapUrl, "count", "key=5", "--token", TOKEN])).all, /ran 5/);
      assert.match((await cli(root, ["tools", coapUrl, "--token", TOKEN])).all, /tally/);
      assert.match((await cli(root, ["tools", coapUrl])).all, /asks for a token/);
    });

    it("refuses new senders while its record of them is full, and still runs no duplicate", async () => {
      const sent = [];
      for (let key = 0; key < 60; key++) {
        const peer = await bench.peer();
        const request = peer.post(count({ key }));
        sent.push({ peer, request, reply: jsonOf(await peer.ask(request)) });
      }
      assert.ok(sent[0].reply.result);
      assertError(sent[59].reply, 1503, /maxSenders/);
      for (const { peer, request } of sent) await peer.ask(request);
      const wanted = sent.map(({ reply }) => (reply.result ? 1 : 0));
      assert.deepEqual((await tallyOf(bench.sim)).runs.slice(0, 60), wanted);
      assert.equal(textOf(jsonOf(await sent[0].peer.ask(sent[0].peer.post(count({ key: 99 }))))), "ran 99");
    });
  });
}

describe("the token rule of CoAP", () => {
  it("lets the simulator go without one on loopback alone", async () => {
    const exposed = run(simCommand({ args: ["--coap", "0", "--port", "0", "--host", "0.0.0.0"] }));
    assert.equal(await exposed.exited, 1);
    assert.match(exposed.stderr(), /needs a token/);
    const sim = await startCoapSim();
    try {
      assert.match((await cli(root, ["call", sim.coapUrl, "echo", "text=hello"])).all, /hello/);
      // Another address of the loopback network shows that the socket is bound to one alone.
      assert.match((await cli(root, ["tools", sim.coapUrl.replace("127.0.0.1", "127.0.0.2")])).all, /cannot reach/);
    } finally {
      await sim.stop();
    }
  });
});
