import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { assertError, BENCH, call, echo, mirrorOf, MODERN, modern, notification } from "./support/peer";
import { request, textOf, withMeta } from "./support/peer";
import { engines, startSim, type Sim } from "./support/sim";
import { bytes, chunks, exchange, head, post, times, toBytes, Wire, type Bytes, type Headers } from "./support/wire";

const CHUNKED = { "Transfer-Encoding": "chunked" };

for (const engine of engines) {
  describe(`HTTP on ${engine}`, () => {
    let sim: Sim;
    let wire: Wire;
    const ask = (...parts: Bytes[]) => wire.send(...parts).response();
    const once = (...parts: Bytes[]) => exchange(sim.port, bytes(...parts));
    const assertOpen = async () => assert.equal(textOf((await ask(post(echo("open")))).json), "open");

    before(async () => (sim = await startSim({ engine, app: BENCH })));
    beforeEach(async () => (wire = await Wire.open(sim.port)));
    afterEach(() => wire.close());
    after(() => sim.stop());

    describe("framing", () => {
      it("answers pipelined requests in order, whether slow, chunked, refused or large", async () => {
        const kinds = [
          (at: number) => post(echo(`${at}`, at)),
          (at: number) => post(call("slow_echo", { text: `${at}`, ms: 1 }, at)),
          (at: number) => bytes(head(CHUNKED), chunks(toBytes(echo(`${at}`, at)), 7), "\r\n"),
          (at: number) => bytes(head({}, "GET /missing HTTP/1.1"), post(echo(`${at}`, at))),
          (at: number) => post(echo(`${at}`.padEnd(5000), at)),
        ];
        wire.send(...times(100, (at) => kinds[at % 5](at)));
        for (let at = 0; at < 100; at++) {
          if (at % 5 === 3) assert.equal((await wire.response()).status, 404);
          const { json } = await wire.response();
          assert.deepEqual([json.id, textOf(json).trim()], [at, `${at}`]);
        }
      });

      it("reads requests that are cut anywhere", async () => {
        const both = bytes(post(echo("é😀", 1)), head(CHUNKED), chunks(toBytes(echo("é😀", 2)), 60));
        for (let cut = 1; cut < both.length; cut++) {
          wire.send(both.subarray(0, cut));
          await delay(1);
          wire.send(both.subarray(cut));
          const replies = [(await wire.response()).json, (await wire.response()).json];
          assert.deepEqual(
            replies.flatMap((reply) => [reply.id, textOf(reply)]),
            [1, "é😀", 2, "é😀"],
            `cut at ${cut}`,
          );
        }
      });

      it("takes a body of exactly the limit, and names the limit one byte later", async () => {
        const text = "x".repeat(8192 - toBytes(echo("")).length);
        for (const frame of [post, (body: Buffer) => bytes(head(CHUNKED), chunks(body, 1000))]) {
          assert.equal(textOf((await once(frame(toBytes(echo(text))))).json), text);
          const { status, json } = await once(frame(toBytes(echo(`${text}x`))));
          assert.equal(status, 413);
          assertError(json, -32600, /8192 bytes \(maxBodyBytes\)/);
        }
      });

      it("says 100 Continue only to a request that it will take", async () => {
        const body = toBytes(echo("go on"));
        assert.equal((await ask(head({ Expect: "100-Continue", "Content-Length": `${body.length}` }))).status, 100);
        assert.equal(textOf((await ask(body)).json), "go on");
        assert.equal((await once(head({ Expect: "100-continue", "Content-Length": "9000" }))).status, 413);
        assert.equal((await once(post(body, { Expect: "magic" }))).status, 417);
      });

      it("closes after saying so, for HTTP/1.0 and Connection: close", async () => {
        const { json, headers } = await once(
          post(call("lines", { size: 200 }), { Host: undefined }, "POST / HTTP/1.0"),
        );
        assert.deepEqual([headers.connection, headers["transfer-encoding"]], ["close", undefined]);
        assert.equal(textOf(json).split("\n").length, 201);
        assert.equal((await ask(post(echo("bye"), { Connection: "Close" }))).headers.connection, "close");
        assert.deepEqual([(await wire.rest()).length, wire.error], [0, undefined]);
      });

      it("accepts any case, and loose Content-Type and Accept", async () => {
        const body = toBytes(echo("lf"));
        const { json } = await ask(
          `\r\nPOST /mcp/?a=b HTTP/1.1\r\nHOST:localhost\r\ncontent-LENGTH:\t${body.length} \r\n\r\n`,
          body,
        );
        assert.equal(textOf(json), "lf");
        for (const Accept of ["application/json", "*/*", "text/event-stream", undefined]) {
          const reply = await ask(post(body, { Accept, "Content-Type": "application/json; charset=UTF-8" }));
          assert.deepEqual([reply.headers["content-type"], textOf(reply.json)], ["application/json", "lf"]);
        }
      });

      it("is not harmed by any byte but a line's end in a header that it does not use", async () => {
        for (let byte = 0; byte < 256; byte++) {
          if (byte === 0x0a || byte === 0x0d) continue;
          const junk = String.fromCharCode(byte);
          const { json } = await ask(post(echo(`${byte}`), { Cookie: `${junk}a${junk}${junk}`, "User-Agent": junk }));
          assert.equal(textOf(json), `${byte}`);
        }
      });

      it("refuses a request whose end is in doubt, and serves nothing behind it", async () => {
        const cases: [number, Bytes][] = [
          [400, head({ "Content-Length": "0", ...CHUNKED })],
          [400, head({ "Content-Length": "0", "content-length": "5" })],
          ...["-1", "+0", "0x0", "1e1", "1.0", ""].map((n): [number, Bytes] => [400, head({ "Content-Length": n })]),
          [400, head({ "Content-Length ": "0" })],
          [400, head({ A: "b\r\n folded: c" })],
          [400, bytes(head(CHUNKED), "zz\r\n")],
          [400, bytes(head(CHUNKED), "1\r\nab\r\n")],
          [400, "\x16\x03\x01"],
          [400, "hello\r\n\r\n"],
          [413, head({ "Content-Length": "4294967296" })],
          [413, bytes(head(CHUNKED), "ffffffffffffffffff\r\n")],
          [431, head({ Cookie: "x".repeat(4096) })],
          [431, head(Object.fromEntries(times(200, (at) => [`h${at}`, ""])))],
          [501, head({ "Transfer-Encoding": "gzip, chunked" })],
          [505, "PRI * HTTP/2.0\r\n\r\n"],
        ];
        const check = async ([status, start]: (typeof cases)[0]) => {
          const own = await Wire.open(sim.port);
          const response = await own.send(start, post(echo("smuggled"))).response();
          assert.deepEqual([response.status, response.headers.connection], [status, "close"], `${start}`);
          assert.equal(`${await own.rest()}`, "");
        };
        for (let at = 0; at < cases.length; at += 7) await Promise.all(cases.slice(at, at + 7).map(check));
      });

      it("gets an early 413 to a client that is still sending", async () => {
        await new Promise((resolve) => wire.socket.write(post("x".repeat(1_000_000)), resolve));
        assert.deepEqual([(await wire.response()).status, wire.error], [413, undefined]);
      });

      it("runs a request whose client leaves at once", async () => {
        for (let round = 0; round < 5; round++) {
          (await Wire.open(sim.port)).socket.end(post(notification("notifications/acme/poke")));
          let event = "none";
          for (let tries = 0; tries < 200 && event === "none"; tries++) {
            await delay(10);
            event = textOf((await ask(post(call("events")))).json);
          }
          assert.equal(event, "poked");
        }
      });
    });

    describe("routes", () => {
      it("serves / and /mcp, and keeps the connection through 404, 405 and 415", async () => {
        for (const target of ["/", "/mcp", `http://127.0.0.1:${sim.port}/mcp`]) {
          assert.equal(textOf((await ask(post(echo(target), {}, `POST ${target} HTTP/1.1`))).json), target);
        }
        for (const path of ["/.well-known/oauth-protected-resource", "/sse", "/mcpx"]) {
          assert.equal((await ask(head({}, `GET ${path} HTTP/1.1`))).status, 404);
        }
        for (const verb of ["GET", "HEAD", "PUT", "DELETE"]) {
          const { status, headers } = await ask(head({ Accept: "text/event-stream" }, `${verb} /mcp HTTP/1.1`));
          assert.deepEqual([status, headers.allow], [405, "POST, OPTIONS"]);
        }
        assert.equal((await ask(post(echo("x"), { "Content-Encoding": "gzip" }))).status, 415);
        assertError((await ask(head())).json, -32700);
        await assertOpen();
      });

      it("gives an unknown method 200 before 2026 and 404 from then on", async () => {
        const message = request("prompts/list");
        for (const [sent, status] of [
          [message, 200],
          [modern(message), 404],
        ]) {
          const response = await ask(post(sent, mirrorOf(sent)));
          assert.deepEqual([response.status, response.json.error.code], [status, -32601]);
        }
      });

      it("streams progress only to a client that accepts events", async () => {
        const message = withMeta(call("steps"), { progressToken: 1 });
        const streamed = await ask(post(message, { Accept: "application/json, text/event-stream" }));
        assert.deepEqual([streamed.headers["content-type"], streamed.messages.length], ["text/event-stream", 4]);
        const plain = await ask(post(message, { Accept: "application/json" }));
        assert.deepEqual([plain.headers["content-type"], textOf(plain.json)], ["application/json", "done"]);
      });

      it("cancels a call when its connection closes", async () => {
        const own = await Wire.open(sim.port);
        const message = modern(withMeta(call("wait"), { progressToken: 1 }));
        await own.send(post(message, mirrorOf(message))).until("notifications/progress");
        own.close();
        let event;
        for (let tries = 0; tries < 500 && event !== "cancelled"; tries++, await delay(10)) {
          event = textOf((await ask(post(call("events")))).json);
        }
        assert.equal(event, "cancelled");
      });

      it("breaks the connection when a result fails after its start was sent", async () => {
        await assert.rejects(ask(post(call("broken_lines", { size: 100 }))), /ended early/);
        assert.equal(textOf((await once(post(echo("next")))).json), "next");
      });
    });

    describe("the 2026 headers", () => {
      const message = modern(call("route", { zone: "é" }));
      const good = { ...mirrorOf(message), "Mcp-Param-Zone": "=?base64?w6k=?=" };

      it("must each agree with the body", async () => {
        for (const name of Object.keys(good)) {
          for (const value of [undefined, "other", `${good[name].toUpperCase()}x`]) {
            assert.equal(textOf((await ask(post(message, good))).json), "zone é");
            const { status, json } = await ask(post(message, { ...good, [name]: value }));
            assert.deepEqual([status, json.id], [400, 1]);
            assertError(json, -32020, RegExp(name));
          }
        }
        assert.equal(textOf((await ask(post(message, { ...good, "Mcp-Name": "=?base64?cm91dGU=?=" }))).json), "zone é");
      });

      it("name the revision of a request that has no session", async () => {
        const under = (version: string) => ask(post(call("version"), { "MCP-Protocol-Version": version }));
        assert.equal(textOf((await under("2025-06-18")).json), "2025-06-18");
        for (const [version, code] of [
          ["1999-01-01", -32022],
          [MODERN, -32602],
        ] as const) {
          const { status, json } = await under(version);
          assert.deepEqual([status, json.error.code], [400, code]);
        }
      });
    });

    describe("sessions", () => {
      const begin = async (protocolVersion: string) => ({
        "Mcp-Session-Id": (await ask(post(request("initialize", { protocolVersion })))).headers["mcp-session-id"],
      });

      it("belong to a request, not to its connection, and end with DELETE", async () => {
        const [first, second] = [await begin("2024-11-05"), await begin("2025-06-18")];
        const under = async (headers: Headers) => textOf((await ask(post(call("version"), headers))).json);
        assert.deepEqual(
          [await under({}), await under(second), await under(first)],
          ["2025-03-26", "2025-06-18", "2024-11-05"],
        );
        assert.equal((await once(head(first, "DELETE /mcp HTTP/1.1"))).status, 200);
        assert.equal((await ask(post(call("version"), first))).status, 404);
        assert.equal(await under(second), "2025-06-18");
      });

      it("outlive a restart", async () => {
        const session = await begin("2025-06-18");
        await sim.stop();
        sim = await startSim({ engine, app: BENCH });
        assert.equal(textOf((await once(post(call("version"), session))).json), "2025-06-18");
      });
    });
  });
}
