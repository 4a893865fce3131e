import assert from "node:assert/strict";
import { assertError, BENCH, call, echo, LEGACY, META, MODERN, modern, notification, pairings } from "./support/peer";
import { rawCall, request, startPeer, textOf, toolErrorOf, withMeta, type Peer } from "./support/peer";
import { bytes, times } from "./support/wire";

const CONSTANT = { pins: [2, 4], board: { name: "é😀" } };
const SERVER_INFO = { "io.modelcontextprotocol/serverInfo": { name: "workbench", version: "1.2.3" } };

for (const { engine, transport } of pairings) {
  describe(`the protocol over ${transport} on ${engine}`, () => {
    let peer: Peer;
    const initialize = (protocolVersion: string) =>
      peer.ask(request("initialize", { protocolVersion, capabilities: {} }));
    const lastEvent = async () => textOf(await peer.ask(call("events")));

    before(async () => (peer = await startPeer(transport, { engine, app: BENCH })));
    beforeEach(() => initialize("2025-03-26"));
    after(() => peer.stop());

    describe("JSON-RPC", () => {
      it("echoes an id as it was written, wherever it stands", async () => {
        const numbers = ["0", "-0", "1.0", "1e3", "-7", "9007199254740993", "18446744073709551615", "1700000000000"];
        const strings = ['""', '"3"', '"\\u0041"', '"a\\/b"', '"q\\"\\\\"', '"é😀"', '"\\ud83d\\ude00"', '"\\u0000"'];
        for (const id of [...numbers, ...strings]) {
          for (const message of [
            `{"jsonrpc":"2.0","id":${id},"method":"ping"}`,
            `{"method":"ping","params":{"id":99,"x":{"id":"inner"}},"jsonrpc":"2.0","id":${id}}`,
            ` { "jsonrpc" : "2.0" ,\t"\\u0069d" : ${id} , "method" : "ping" } `,
          ]) {
            assert.deepEqual(await peer.exchange(message), [`{"jsonrpc":"2.0","id":${id},"result":{}}`], message);
          }
          const [refusal] = await peer.exchange(`{"jsonrpc":"2.0","id":${id},"method":"nothing"}`);
          assert.ok(refusal.startsWith(`{"jsonrpc":"2.0","id":${id},"error":{"code":-32601,`), refusal);
        }
      });

      it("refuses an id that is no string or integer, and sends none back", async () => {
        for (const id of [null, true, 1.5, {}, [1], "x".repeat(300)]) {
          const reply = await peer.ask(request("ping", undefined, id));
          assertError(reply, -32600, /"id"/);
          assert.ok(!("id" in reply));
        }
      });

      it("gives a parse error for what is not JSON", async () => {
        const good = JSON.stringify(request("ping"));
        for (const text of [
          "{",
          "nope",
          good.slice(0, -1),
          `${good}x`,
          good + good,
          good.replace("}", ",}"),
          "{'a':1}",
        ]) {
          assertError(await peer.ask(text), -32700);
        }
      });

      it("refuses what is not a request", async () => {
        for (const text of ["1", "null", '"ping"', "{}"]) assertError(await peer.ask(text), -32600);
        for (const change of [
          { jsonrpc: "1.0" },
          { jsonrpc: 2 },
          { method: 5 },
          { method: undefined },
          { params: 1 },
        ]) {
          const reply = await peer.ask({ ...request("ping", undefined, 8), ...change });
          assertError(reply, -32600);
          assert.equal(reply.id, 8);
        }
        assertError(await peer.ask(request("ping", [])), -32602);
      });

      it("does not take a name that objects inherit for a method or a tool", async () => {
        for (const name of ["constructor", "__proto__", "toString", ""]) {
          assertError(await peer.ask(request(name)), -32601);
          assertError(await peer.ask(call(name)), -32602, /unknown tool/);
        }
      });

      it("answers no notification and no response", async () => {
        for (const name of [
          "notifications/initialized",
          "notifications/cancelled",
          "notifications/acme/fail",
          "x",
          "ping",
        ]) {
          await peer.tell(notification(name));
        }
        await peer.tell({ jsonrpc: "2.0", id: 4, result: {} });
        await peer.tell({ jsonrpc: "2.0", id: 4, error: { code: 1, message: "no" } });
      });

      it("ignores a byte order mark before a message, and keeps one within it", async () => {
        assert.equal(textOf(await peer.ask(bytes("\ufeff", JSON.stringify(echo("\ufeffhi"))))), "\ufeffhi");
      });

      it("answers a batch in 2025-03-26", async () => {
        const batch = [
          call("slow_echo", { text: "late" }, 1),
          notification("x"),
          echo("soon", "b"),
          7,
          request("y", {}, 3),
        ];
        const replies = await peer.ask(batch);
        const byId = (id: unknown) => replies.find((reply: any) => reply.id === id);
        assert.equal(replies.length, 4);
        assert.deepEqual([textOf(byId(1)), textOf(byId("b"))], ["late", "soon"]);
        assertError(byId(undefined), -32600);
        assertError(byId(3), -32601);
        await peer.tell([notification("x"), notification("y")]);
        assertError(await peer.ask([]), -32600, /empty/);
        assertError((await peer.ask([[request("ping")]]))[0], -32600);
        assertError((await peer.ask([request("initialize")]))[0], -32600, /batch/);
        assertError(await peer.ask(times(17, () => notification("x"))), -32600, /maxBatchLength/);
      });

      it("streams large results within a batch", async () => {
        const replies = await peer.ask([call("lines", { size: 1000 }, 1), call("lines", { size: 500 }, 2)]);
        assert.deepEqual(
          replies.map((reply: any) => textOf(reply).split("\n").length - 1),
          [1000, 500],
        );
      });
    });

    describe("revisions", () => {
      for (const version of LEGACY) {
        it(`speaks ${version}`, async () => {
          assert.deepEqual((await initialize(version)).result, {
            protocolVersion: version,
            capabilities: { tools: {} },
            serverInfo: { name: "workbench", version: "1.2.3" },
            instructions: "For tests",
          });
          assert.deepEqual((await peer.ask(call("version"))).result, { content: [{ type: "text", text: version }] });
          assert.deepEqual(Object.keys((await peer.ask(request("tools/list"))).result), ["tools"]);
          const batch = await peer.ask([request("ping")]);
          if (version === "2025-03-26") assert.deepEqual(batch, [{ jsonrpc: "2.0", id: 1, result: {} }]);
          else assertError(batch, -32600, /batches/);
        });
      }

      it("counter-offers a version, and needs no params", async () => {
        for (const params of [{ protocolVersion: "2099-01-01" }, { protocolVersion: MODERN }, {}, undefined]) {
          assert.equal((await peer.ask(request("initialize", params))).result.protocolVersion, "2025-11-25");
        }
      });

      it(`speaks ${MODERN}`, async () => {
        const common = { resultType: "complete", _meta: SERVER_INFO };
        const hints = { ttlMs: 0, cacheScope: "private" };
        assert.deepEqual((await peer.ask(modern(request("server/discover")))).result, {
          ...common,
          ...hints,
          supportedVersions: [...LEGACY, MODERN].reverse(),
          capabilities: { tools: {} },
          instructions: "For tests",
        });
        const { tools, ...rest } = (await peer.ask(modern(request("tools/list")))).result;
        assert.deepEqual(rest, { ...common, ...hints });
        assert.deepEqual(tools[0], {
          name: "echo",
          inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
        });
        const { result } = await peer.ask(modern(call("version")));
        assert.deepEqual(result, { ...common, content: [{ type: "text", text: MODERN }] });
        assertError(await peer.ask(modern(request("ping"))), -32601);
      });

      it("refuses a 2026 request with a strange version or without capabilities", async () => {
        const [version, capabilities] = Object.keys(META);
        const reply = await peer.ask(withMeta(echo("x"), { ...META, [version]: "2099-01-01" }));
        assertError(reply, -32022);
        assert.deepEqual(reply.error.data, { supported: [...LEGACY, MODERN].reverse(), requested: "2099-01-01" });
        assertError(
          await peer.ask(withMeta(echo("x"), { ...META, [capabilities]: undefined })),
          -32602,
          /Capabilities/,
        );
      });
    });

    describe("tools", () => {
      it("returns any text unchanged", async () => {
        const hard = [
          '"\\/\b\f\n\r\t',
          "\0\x01\x7f",
          "é€😀\u2028\uffff\u{10ffff}",
          "\ud800",
          "a\udc00b",
          "{[,]}".repeat(300),
        ];
        for (const text of ["", ...hard, "😀".repeat(1900), `a${"😀".repeat(1900)}`, "\x01".repeat(1300)]) {
          assert.equal(textOf(await peer.ask(echo(text))), text);
        }
        assert.equal(textOf(await peer.ask(rawCall("echo", '{"text":"\\ud83d\\ude00\\u00e9"}'))), "😀é");
      });

      it("names the argument and the rule that it breaks", async () => {
        assert.match(toolErrorOf(await peer.ask(call("add", { a: 1 }))), /\bb\b.*required|required.*\bb\b/);
        assert.match(toolErrorOf(await peer.ask(call("add", { a: "1", b: 2 }))), /\ba\b.*integer/);
        assert.match(toolErrorOf(await peer.ask(call("add", { a: 1, b: 1001 }))), /\bb\b.*1000/);
        for (const args of [[], "text", 1]) assertError(await peer.ask(call("echo", args)), -32602, /"arguments"/);
        assertError(await peer.ask(request("tools/call")), -32602, /"name"/);
      });

      it("ignores arguments that are not declared, and keeps them where the schema is open", async () => {
        assert.equal(textOf(await peer.ask(call("echo", { text: "hi", toolCallId: "7" }))), "hi");
        const json = '{"__proto__":{"size":1},"":[null,true,-1.5],"é\\n":"x"}';
        assert.equal(textOf(await peer.ask(rawCall("open", json))), json);
      });

      it("sends structured output with its text, once it has passed its schema", async () => {
        const { result } = await peer.ask(call("add", { a: 2, b: 3 }));
        assert.deepEqual(result, { content: [{ type: "text", text: '{"sum":5}' }], structuredContent: { sum: 5 } });
        assert.match(toolErrorOf(await peer.ask(call("wrong_sum"))), /sum.*integer/);
      });

      for (const name of ["give", "give_later"]) {
        const give = (kind: string) => peer.ask(call(name, { kind }));

        it(`sends constants, Maps and other values from ${name}`, async () => {
          assert.deepEqual((await give("constant")).result.structuredContent, CONSTANT);
          assert.equal(textOf(await give("map")), `{"a":1,"__proto__":${JSON.stringify(CONSTANT)}}`);
          assert.deepEqual((await give("full")).result, { content: [{ type: "text", text: "fixed" }] });
          assert.deepEqual((await give("nothing")).result, { content: [] });
          assert.equal(textOf(await give("number")), "1.5");
          assert.deepEqual((await give("array")).result, { content: [{ type: "text", text: "[2,4]" }] });
          assert.deepEqual((await peer.ask(modern(call(name, { kind: "array" })))).result.structuredContent, [2, 4]);
        });

        it(`reports whatever goes wrong in ${name}`, async () => {
          const texts = { error: "it broke", string: "a bare string", null: "null", faceless: "Unknown error" };
          for (const [kind, text] of Object.entries(texts)) assert.equal(toolErrorOf(await give(kind)), text);
          assert.match(toolErrorOf(await give("cycle")), /contains itself/);
          assert.match(toolErrorOf(await give("bigint")), /cannot be sent/);
          assert.deepEqual((await give("rpc")).error, { code: -32602, message: "No such zone", data: { zone: 7 } });
        });
      }

      it("streams text and bytes that are far larger than the heap", async () => {
        const expected = times(3000, (at) => `line ${at} "é😀" ${"-".repeat(80)}\n`).join("");
        assert.ok(textOf(await peer.ask(call("lines", { size: 3000 }))) === expected);
        for (const size of [0, 1, 767, 768, 769, 200_000]) {
          const [{ data }] = (await peer.ask(call("frame", { size }))).result.content;
          assert.ok(data === Buffer.from(times(size, (at) => at % 251)).toString("base64"), `${size} bytes`);
        }
      });

      it("reports a stream that fails before any of it is sent", async () => {
        assert.match(JSON.stringify(await peer.ask(call("broken_lines", { size: 1 }))), /the sensor failed/);
      });

      it("reports rising progress, only to a client that asks", async () => {
        const texts = await peer.exchange(withMeta(call("steps"), { progressToken: "p" }));
        assert.deepEqual(
          texts.slice(0, -1).map((text) => JSON.parse(text)),
          [1, 2, 3].map((progress) =>
            notification("notifications/progress", {
              progressToken: "p",
              progress,
              total: 3,
              message: `step ${progress}`,
            }),
          ),
        );
        assert.equal(textOf(JSON.parse(texts[3])), "done");
        assert.equal((await peer.exchange(call("steps"))).length, 1);
      });

      it("cancels the call that is named, and sends no reply to it", async () => {
        await lastEvent();
        const running = await peer.begin(withMeta(call("wait", {}, 41), { progressToken: 1 }));
        await peer.tell(notification("notifications/cancelled", { requestId: "41" }));
        assert.equal(await lastEvent(), "none");
        await peer.tell(notification("notifications/cancelled", { requestId: 41 }));
        await running.end();
        assert.equal(await lastEvent(), "cancelled");
      });

      it("ends a call at its deadline, and survives its rejection after that", async () => {
        assertError(await peer.ask(call("hang")), 1504, /100 ms/);
        assert.equal(await lastEvent(), "timed out");
        assertError(await peer.ask(call("reject_late")), 1504);
        assert.equal(textOf(await peer.ask(call("slow_echo", { text: "alive" }))), "alive");
      });
    });

    it("serves an app's own methods and notifications, in both eras", async () => {
      assert.deepEqual((await peer.ask(request("acme/double", { n: 4 }))).result, { twice: 8 });
      const { result } = await peer.ask(modern(request("acme/double", { n: 4 })));
      assert.deepEqual(result, { resultType: "complete", twice: 8, _meta: SERVER_INFO });
      assertError(await peer.ask(request("acme/double", { n: "4" })), -32602, /\bn\b.*number/);
      assertError(await peer.ask(request("acme/fail")), -32603, /no power/);
      await peer.tell(notification("notifications/acme/poke"));
      assert.equal(await lastEvent(), "poked");
    });
  });
}
