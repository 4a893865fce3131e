// No bytes from a peer can reboot the device or make it grow: one message at a time.
import assert from "node:assert/strict";
import { isUtf8 } from "node:buffer";
import { assertError, BENCH, call, echo, modern, notification, rawCall, request, startPeer } from "./support/peer";
import { textOf, toolErrorOf, transports, withMeta, type Peer } from "./support/peer";
import { damagedObjects, randomObjects } from "./support/random-json";
import { assertRecovered, explaining } from "./support/recovery";
import { bytes, times } from "./support/wire";

const MALFORMED_UTF8 = {
  "a lone continuation": ["80", "bf", "c3a9a9"],
  "a sequence cut short": ["c3", "e2", "e282", "f0", "f09f", "f09f98"],
  "an overlong form": ["c080", "c0a2", "c1bf", "e08080", "e09fbf", "f0808080", "f08fbfbf"],
  "a surrogate": ["eda080", "edbfbf", "eda0bdedb880"],
  "past the last code point": ["f4908080", "f5808080", "f888808080", "fc8480808080", "fe", "ff"],
  "ASCII within a sequence": ["ed2280", "ed4180", "ed0080", "f4228080", "f4418080", "f4804180", "e041a0", "f0419080"],
  "a zero byte": ["00", "c3a900"],
};

function parses(message: Buffer): boolean {
  try {
    return JSON.parse(`${message}`) && isUtf8(message);
  } catch {
    return false;
  }
}

for (const transport of transports) {
  describe(`bad input over ${transport} on XS`, () => {
    let peer: Peer;
    const assertServing = async () => assert.equal(textOf(await peer.ask(echo("next"))), "next");

    async function start(): Promise<void> {
      peer = await startPeer(transport, { app: BENCH });
      // What a server sets up on first use is no growth.
      for (const message of [request("initialize", { protocolVersion: "2025-03-26" }), call("hang")])
        await peer.ask(message);
      await assertServing();
    }

    function survives(what: string, work: () => Promise<void>): void {
      it(`survives ${what}`, async () => {
        const before = await peer.sim.heap();
        await explaining(peer.sim, () => work().then(assertServing));
        await assertRecovered(peer.sim, before);
      });
    }

    before(start);
    // One abort is one failure.
    beforeEach(() => (peer.sim.child.exitCode === null ? undefined : start()));
    after(() => peer.stop());

    survives("tens of thousands of new property names, wherever they stand", async () => {
      for (let round = 0; round < 100; round++) {
        const names = (kind: string) => Object.fromEntries(times(50, (at) => [`${kind}${round}_${at}`, at]));
        const message = withMeta(modern(call("echo", { text: "hi", ...names("a") })), names("m"));
        assert.equal(textOf(await peer.ask({ ...names("e"), ...message })), "hi");
        const open = { ...names("o"), inner: names("i") };
        assert.deepEqual((await peer.ask(call("open", open))).result.structuredContent, open);
        const params = { protocolVersion: "2025-03-26", capabilities: names("c") };
        assert.equal((await peer.ask(request("initialize", params))).result.protocolVersion, "2025-03-26");
      }
    });

    survives("tens of thousands of new method and tool names", async () => {
      for (let round = 0; round < 1500; round++) {
        const names = times(7, (at) => `n${round}_${at}`);
        const replies = await peer.ask([
          ...names.map((name) => request(name)),
          ...names.map((name) => call(`t${name}`)),
        ]);
        assert.deepEqual(
          replies.map(({ error }: any) => error.code),
          [...names.map(() => -32601), ...names.map(() => -32602)],
        );
      }
      for (let at = 0; at < 1000; at++) await peer.tell(notification(`notifications/n${at}`));
    });

    survives("deep JSON, up to the limit and past it", async () => {
      const deepest = `{"a":${"[".repeat(13)}${"]".repeat(13)}}`;
      assert.equal(textOf(await peer.ask(rawCall("open", deepest))), deepest);
      for (const depth of [14, 256, 1000]) {
        for (const [open, close] of [
          ["[", "]"],
          ['{"a":', "}"],
          ["[", ""],
          ['["]",', "]"],
        ]) {
          const reply = await peer.ask(rawCall("open", `{"a":${open.repeat(depth)}0${close.repeat(depth)}}`));
          assertError(reply, -32600, /maxDepth/);
        }
      }
      for (const start of ["", "]".repeat(4000), '"\\\\"']) {
        assert.match(`${(await peer.ask(start + "[".repeat(4000))).error.code}`, /^-32[67]00$/);
      }
      assertError(await peer.ask(`{"jsonrpc":"2.0","id":${"[".repeat(200)}${"]".repeat(200)}}`), -32600, /maxDepth/);
    });

    survives("wide JSON", async () => {
      assert.equal(textOf(await peer.ask(call("count", { items: times(400, () => 0) }))), "400");
      for (const item of ["0", '""', "{}", "[]", "[0]", '{"id":0}']) {
        const items = Array(Math.floor(8000 / (item.length + 1))).fill(item);
        for (const name of ["count", "open", "echo"]) {
          assertError(await peer.ask(rawCall(name, `{"items":[${items}]}`)), -32600, /maxValues/);
        }
      }
      const members = times(800, (at) => `"k${at}":0`);
      assert.equal(textOf(await peer.ask(rawCall("echo", `{${members},"text":"hi"}`))), "hi");
      assertError(await peer.ask(rawCall("open", `{${members}}`)), -32600, /maxValues/);
      assert.equal(textOf(await peer.ask(rawCall("echo", `{${Array(700).fill('"text":"a"')}}`))), "a");
    });

    survives("the longest names, numbers and versions", async () => {
      const long = "\x7f".repeat(7900);
      assertError(await peer.ask(request(long)), -32601);
      assertError(await peer.ask(call(long)), -32602);
      assertError(await peer.ask(request("tools/list", { cursor: long })), -32602);
      assertError(await peer.ask(request("ping", {}, long)), -32600);
      assert.equal(textOf(await peer.ask(withMeta(call("steps"), { progressToken: long }))), "done");
      assert.deepEqual((await peer.ask(call("open", { [long]: 1 }))).result.structuredContent, { [long]: 1 });
      const escaped = "\n".repeat(4000);
      assert.deepEqual((await peer.ask(call("open", { [escaped]: 1 }))).result.structuredContent, { [escaped]: 1 });
      for (const number of ["9".repeat(8000), `0.${"1".repeat(8000)}`, `1e${"9".repeat(8000)}`]) {
        // XS's parser takes no number of over 255 characters.
        assertError(await peer.ask(rawCall("add", `{"a":${number},"b":1}`)), -32700);
      }
    });

    survives("oversize messages", async () => {
      for (const size of [8192, 20_000, 1_000_000])
        assertError(await peer.ask(echo("x".repeat(size))), -32600, /maxBodyBytes/);
    });

    for (const [kind, samples] of Object.entries(MALFORMED_UTF8)) {
      survives(`UTF-8 with ${kind}`, async () => {
        for (const bad of samples.map((hex) => Buffer.from(hex, "hex"))) {
          for (const message of [
            rawCall("echo", '{"text":"', bad, '"}'),
            rawCall("echo", '{"text":"é', bad, 'abc"}'),
            rawCall("echo", '{"', bad, '":1,"text":"a"}'),
            bytes(rawCall("echo", '{"text":"a"}'), bad),
          ]) {
            assert.equal((await peer.ask(message)).error?.code, -32700, message.toString("latin1"));
          }
        }
      });
    }

    survives("handlers that throw, reject or never finish", async () => {
      for (let round = 0; round < 100; round++) {
        for (const name of ["give", "give_later"])
          assert.equal(toolErrorOf(await peer.ask(call(name, { kind: "error" }))), "it broke");
      }
      for (let round = 0; round < 2; round++) {
        const replies = await peer.ask(times(16, (id) => call(id % 2 ? "hang" : "reject_late", {}, id)));
        assert.equal(replies.length, 16);
        for (const { error } of replies) assert.match(error.message, /^(Timed out|Busy)/);
      }
    });

    survives("random JSON, and returns it as Node reads it", async () => {
      for (const json of randomObjects(500, 2)) {
        const reply = await peer.ask(rawCall("open", `{"value":${json}}`));
        assert.deepEqual(reply.result?.structuredContent, { value: JSON.parse(json) }, json);
      }
    });

    survives("damaged JSON, and refuses just what Node refuses", async () => {
      for (const damaged of damagedObjects(2000, 3)) {
        const message = rawCall("open", '{"value":', damaged, "}");
        const reply = await peer.ask(message);
        if (!parses(message)) assert.equal(reply.error?.code, -32700, damaged.toString("latin1"));
        else
          assert.deepEqual(
            reply.result?.structuredContent,
            JSON.parse(JSON.stringify(JSON.parse(`${message}`).params.arguments)),
          );
      }
    });
  });
}
