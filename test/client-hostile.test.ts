// Replies that are huge, deep, endless or malformed, at the client on XS in a fixed heap.
import assert from "node:assert/strict";
import type { Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import fc from "fast-check";
import { generate } from "mqtt-packet";
import { listen } from "./support/broker";
import { DISCOVERED, startClient, type Driver } from "./support/client";
import { cutsOf, importDeviceCode } from "./support/device-code";
import { assertRecovered } from "./support/recovery";
import type { Heap } from "./support/sim";

type Attack = (socket: Socket, id: number) => unknown;

const JSON_HEAD = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n";
const SSE_HEAD = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n";
const CHUNKED = `${JSON_HEAD}Transfer-Encoding: chunked\r\n\r\n`;
let serial = 0;

const replyWith = (id: number, result: string) => `{"jsonrpc":"2.0","id":${id},"result":${result}}`;
const whole = (body: string | Buffer) =>
  Buffer.concat([Buffer.from(`${JSON_HEAD}Content-Length: ${Buffer.byteLength(body)}\r\n\r\n`), Buffer.from(body)]);
const result =
  (json: () => string): Attack =>
  (socket, id) =>
    socket.write(whole(replyWith(id, json())));
const structured = (json: () => string) => result(() => `{"content":[],"structuredContent":${json()}}`);
const newNames = (count: number) => `{${Array.from({ length: count }, () => `"k${serial++}":1`)}}`;
const sending =
  (text: string): Attack =>
  (socket) =>
    socket.write(text);

/** Writes until the client hangs up, or for 3 seconds. */
function endless(head: string, piece: (id: number) => string): Attack {
  return (socket, id) => {
    const until = Date.now() + 3000;
    const more = () => socket.writable && Date.now() < until && socket.write(piece(id), () => setImmediate(more));
    socket.write(head, more);
  };
}

const event = (message: object) => `data: ${JSON.stringify(message)}\n\n`;
const PINGS = endless(SSE_HEAD, () => event({ id: serial++, method: "ping" }).repeat(20));
const TIME = /did not finish in time/;
const SIZE = /maxBodyBytes|maxHeldBytes/;

const ATTACKS: Record<string, [Attack, RegExp]> = {
  "a huge length": [sending(`${JSON_HEAD}Content-Length: 99999999999\r\n\r\n`), SIZE],
  "a huge chunk": [sending(`${CHUNKED}${"f".repeat(40)}\r\n`), SIZE],
  "endless chunks": [endless(CHUNKED, () => "1\r\n \r\n".repeat(200)), SIZE],
  "an endless chunk extension": [endless(`${CHUNKED}1;`, () => "x".repeat(999)), SIZE],
  "an endless body": [endless(`${JSON_HEAD}\r\n`, () => " ".repeat(999)), SIZE],
  "an endless header": [endless(`${JSON_HEAD}X: `, () => "x".repeat(999)), /maxHeaderBytes/],
  "many headers": [sending(`${JSON_HEAD}${"a:\n".repeat(180)}\n`), /maxHeaders/],
  "endless interim responses": [endless("", () => "HTTP/1.1 100 Continue\r\n\r\n".repeat(40)), /maxHeldBytes/],
  "endless redirects": [sending("HTTP/1.1 307 Go\r\nLocation: /mcp\r\nContent-Length: 0\r\n\r\n"), /not followed/],
  "an endless event": [endless(SSE_HEAD, () => "data: xxxxxxxx\n".repeat(60)), SIZE],
  "an endless comment": [endless(`${SSE_HEAD}:`, () => "x".repeat(999)), TIME],
  "endless progress": [
    endless(SSE_HEAD, (id) => event({ method: "notifications/progress", params: { progressToken: id, progress: 1 } })),
    TIME,
  ],
  "endless new names": [endless(SSE_HEAD, () => `data: {"method":"m${serial}","params":${newNames(20)}}\n\n`), TIME],
  "endless pings": [PINGS, /no server of 2026-07-28 may send/],
  silence: [() => {}, TIME],
  "a cut reply": [(socket) => socket.end(`${JSON_HEAD}Content-Length: 90\r\n\r\n{"id"`), /connection ended/],
  "a stream without a reply": [(socket) => socket.end(`${SSE_HEAD}data: {`), /without a reply/],
  "no HTTP": [sending("SSH-2.0\r\n\r\n"), /no HTTP/],
  "a page": [sending("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<p>"), /text\/html/],
  "deep arrays": [structured(() => "[".repeat(500) + "]".repeat(500)), /maxDepth/],
  "deep objects": [structured(() => `${'{"a":'.repeat(180)}1${"}".repeat(180)}`), /maxDepth/],
  "a wide array": [structured(() => `[${Array(370).fill("{}")}]`), /maxValues/],
  "a wide object": [structured(() => newNames(300)), /maxValues|maxBodyBytes|maxHeldBytes/],
  "bad JSON": [result(() => '{"content":[] "a":1}'), /not valid JSON/],
  "bad UTF-8": [(socket, id) => socket.write(whole(Buffer.from(replyWith(id, '{"a":"\xc3"}'), "latin1"))), /UTF-8/],
  "another id": [(socket) => socket.write(whole(replyWith(1e6, "{}"))), /no answer to the request/],
  "a batch": [(socket, id) => socket.write(whole(`[${replyWith(id, "{}")}]`)), /no answer to the request/],
  "no result": [result(() => "null"), /neither a result/],
  "wrong content": [result(() => '{"content":[1]}'), /"content" must be/],
  "endless rounds": [
    result(() => `{"resultType":"input_required","requestState":"${"s".repeat(900)}"}`),
    /16 rounds|maxHeldBytes/,
  ],
  "an endless task": [result(() => '{"resultType":"task","taskId":"t","status":"working","pollIntervalMs":0}'), TIME],
};

for (const heap of [65536, 32768]) {
  describe(`the client in ${heap >> 10} KB, against a hostile server`, () => {
    const maxBodyBytes = heap === 65536 ? 8192 : 2985;
    let client: Driver;
    let server: Awaited<ReturnType<typeof listen>>;
    let attack: Attack;
    let atRest: Heap;
    let older = false;
    const honest = result(() => '{"content":[{"type":"text","text":"fine"}]}');
    const connect = () => client.use({ url: `http://127.0.0.1:${server.port}/mcp`, quiet: true });

    before(async () => {
      client = startClient("xs", { heap });
      server = await listen((socket) => {
        let input = "";
        socket.on("data", (data) => {
          const [, length] = /Content-Length: (\d+)/.exec((input += data)) ?? [];
          if (input.startsWith("GET")) return socket.end("HTTP/1.1 405 No\r\n\r\n");
          const body = input.split("\r\n\r\n")[1];
          if (body?.length !== Number(length)) return;
          const { id, method } = JSON.parse(body);
          input = "";
          if (method === "server/discover") result(() => JSON.stringify(older ? {} : DISCOVERED))(socket, id);
          else if (method === "initialize") result(() => '{"protocolVersion":"2025-11-25"}')(socket, id);
          else if (method && id && method !== "tasks/cancel") attack(socket, id);
          else socket.end("HTTP/1.1 202 Accepted\r\n\r\n");
        });
      });
      await client.send("create", { url: "http://127.0.0.1", quiet: true, clientId: "" });
      await connect();
      attack = honest;
      await client.text("any", {}, { timeoutMs: 9000, hooks: [], fresh: true });
      await client.send("listPrompts", {}).catch(() => {});
      atRest = await client.heap();
    });
    afterEach(async () => {
      older = false;
      attack = honest;
      await connect();
      assert.equal(await client.text("any"), "fine");
      await assertRecovered(client, atRest);
    });
    after(() => client.stop().then(server.stop));

    it("gives the caller an error for each, also when all its calls meet the same", async () => {
      for (const [name, [one, reason]] of Object.entries(ATTACKS)) {
        attack = one;
        const options = { timeoutMs: reason === TIME ? 80 : 9000 };
        await assert.rejects(client.text("any", {}, options), reason, name);
        const calls = Array.from({ length: 7 }, () => client.text("any", {}, options));
        await Promise.all(
          calls.map((call) =>
            assert.rejects(call, (error) => (assert.ok(error.code > 1000, `${name}: ${error.message}`), true)),
          ),
        );
        attack = honest;
        assert.equal(await client.text("any"), "fine", name);
      }
      // Closing would hide what a client that stays open has kept.
      await assertRecovered(client, { ...atRest, used: atRest.used + 256 });
    });

    it("takes the largest and widest reply, alone or beside others", async () => {
      const names = heap === 65536 ? 235 : 60;
      const fill = (json: string) => `[${json},"${"é".repeat((maxBodyBytes - 100 - json.length) >> 1)}"]`;
      const state = `{"resultType":"input_required","requestState":"${"s".repeat(maxBodyBytes - 100)}"}`;
      const shapes = [
        () => fill("1"),
        () => newNames(names),
        () => fill(newNames(names)),
        () => fill(`[${Array(names >> 1).fill("{}")}]`),
      ];
      for (const [at, one] of [...shapes.map(structured), result(() => state)].entries()) {
        attack = one;
        if (at < 2) await client.send("callTool", "any");
        const outcomes = await Promise.allSettled(Array.from({ length: 6 }, () => client.text("any")));
        for (const outcome of outcomes)
          if (outcome.status === "rejected") assert.ok(outcome.reason.code > 1000, outcome.reason);
      }
    });

    it("holds only so many questions while the user does not answer", async () => {
      const question = (length: number) => ({ method: "elicitation/create", params: { message: "?".repeat(length) } });
      const inputRequests = { a: question(maxBodyBytes - 200) };
      const floods = [9, 900, maxBodyBytes - 200].map((length) =>
        endless(SSE_HEAD, () => event({ id: serial++, ...question(length) })),
      );
      for (attack of [...floods, result(() => JSON.stringify({ resultType: "input_required", inputRequests }))]) {
        older = floods.includes(attack);
        await client.use({ url: `http://127.0.0.1:${server.port}/mcp`, quiet: true, asks: "silently" });
        const calls = Promise.allSettled([1, 2, 3].map(() => client.text("any")));
        await delay(60);
        await client.send("close");
        for (const outcome of await calls) assert.ok((outcome as any).reason.code > 1000, (outcome as any).reason);
      }
    });

    it("lets only so many answers to an older server wait", async () => {
      [older, attack] = [true, PINGS];
      await connect();
      await assert.rejects(client.text("any"), /wait for an answer/);
    });

    it("ends a list that does not, and aborts on no rejection", async () => {
      attack = result(() => `{"tools":[{"name":"t","${"k".repeat(300)}":1}],"nextCursor":"${serial++}","ttlMs":60000}`);
      await assert.rejects(client.send("listTools"), /maxHeldBytes/);
      attack = result(() => `{"prompts":[],"nextCursor":"${serial++}","ttlMs":60000}`);
      await assert.rejects(client.send("listPrompts", { hooks: ["each"] }), /over 256 pages/);
      attack = result(() => `{"tools":[${Array(900).fill("{}")}]}`);
      await assert.rejects(client.send("listTools", { fresh: true }), /has no "name"/);
      await client.send("ignore", "any");
    });

    it("takes a list's deepest and widest items, and refuses endless ones", async () => {
      const each = { hooks: ["each"], fresh: true };
      const nested = (depth: number) => `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`;
      const listOf = (item: () => string) => result(() => `{"tools":[${Array.from({ length: 2 }, item)}]}`);
      attack = listOf(() => `{"name":"t","inputSchema":${nested(13)},"_meta":${nested(12)}}`);
      await client.send("listTools", each);
      attack = listOf(() => `{"name":"t","_meta":${newNames(heap === 65536 ? 200 : 30)}}`);
      await client.send("listTools", each);
      assert.equal(client.valuesOf("each").length, 4);
      const begun = `${JSON_HEAD}\r\n{"result":{"tools":[`;
      const endings: [string, RegExp][] = [
        ['{"name":"t"},', /in time|maxHeldBytes/],
        [", ", TIME],
        ["{", SIZE],
        ["1,", /no object/],
        [`{"name":"t","_meta":${nested(99)}},`, /maxDepth|maxHeldBytes/],
      ];
      for (const [piece, reason] of endings) {
        attack = endless(begun, () => piece.repeat(9));
        await assert.rejects(client.send("listTools", { ...each, timeoutMs: reason === SIZE ? 9000 : 300 }), reason);
      }
    });

    it("survives seeded random bytes at the HTTP and event readers", async () => {
      const noise = fc.uint8Array({ minLength: 1, maxLength: 300, size: "max" });
      const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
      for (const [at, [bytes, changes]] of fc.sample(fc.tuple(noise, edits), { seed: 9, numRuns: 300 }).entries()) {
        attack = (socket, id) => {
          const body = replyWith(id, '{"content":[{"type":"text","text":"é"}],"structuredContent":{"a":[1,{}]}}');
          const chunks = `${CHUNKED}${Buffer.byteLength(body).toString(16)}\r\n${body}\r\n0\r\n\r\n`;
          const valid = Buffer.from(
            [whole(body), `${SSE_HEAD}event: message\r\ndata: ${body}\r\n\r\n`, chunks][at % 3],
          );
          for (const [place, byte] of changes) valid[place % valid.length] = byte;
          const head = ["", `${JSON_HEAD}\r\n`, SSE_HEAD, `${SSE_HEAD}data:`, CHUNKED][at % 5];
          socket.end(at & 1 ? valid : Buffer.concat([Buffer.from(head), bytes, Buffer.from("\n\n")]));
        };
        await client.text("any").catch((error) => assert.ok(error.code > 1000, error.message));
      }
    });

    it("survives a hostile stream and a hostile broker", async () => {
      const lines = endless("", () => `${"[".repeat(99)}\n{"id":${serial++},"method":"ping"}\n${"x".repeat(9000)}\n`);
      const publish = (payload: string) => generate({ cmd: "publish", topic: "mcp/me/resp", payload } as any);
      const accepting = Buffer.from([0x20, 2, 0, 0, 0x90, 4, 0, 1, 0, 0]);
      const parts = Array.from({ length: 40 }, (_, at) => publish(`+${at ? "" : '{"id":1,'}${" ".repeat(999)}`));
      const noise = fc.sample(fc.uint8Array({ minLength: 1, maxLength: 99 }), { seed: 9, numRuns: 30 });
      let bytes: Uint8Array[] = [];
      const pipe = await listen((socket) => lines(socket, 0));
      const broker = await listen((socket) => socket.resume().end(Buffer.concat([accepting, ...bytes])));
      try {
        await client.use({ port: pipe.port, quiet: true });
        await assert.rejects(client.text("any", {}, { timeoutMs: 200 }), ({ code }) => code === 1504 || code === 1521);
        for (bytes of [parts, [publish("x".repeat(99_999))], ...noise.map((one) => [one])]) {
          await client.use({ url: broker.url, server: "s", clientId: "me", quiet: true });
          await assert.rejects(client.text("any"), ({ code }) => code === 1502 || code === 1521);
        }
      } finally {
        await Promise.all([pipe.stop(), broker.stop()]);
      }
    });
  });
}

describe("the client's readers", () => {
  it("read events however they are split", async () => {
    const files = ["transports/client/http/event-reader.ts", "transports/client/message-buffer.ts"];
    const { EventReader, MessageBuffer } = await importDeviceCode(...files);
    const text =
      "\ufeffdata:é\r\ndata:  b\r\n\r\n: c\rid: 1\rdata\r\revent: other\ndata: no\n\n" +
      "event: message\ndata: d:e\n\ndata: cut";
    for (const pieces of cutsOf(Buffer.from(text))) {
      const reader = new EventReader(new MessageBuffer({ limits: { maxBodyBytes: 9 }, holdableBytes: 9, hold() {} }));
      const events = [];
      for (const piece of pieces) {
        for (let at = 0; at < piece.byteLength;) {
          at = reader.read(new Uint8Array(piece), at, piece.byteLength);
          const span = reader.take();
          if (span) events.push(Buffer.from(span.buffer, 0, span.end).toString());
        }
      }
      assert.deepEqual(events, ["é\n b", "d:e"]);
    }
  });

  it("refuse a URL that could be read in two ways, and find the Bearer challenge", async () => {
    const { parseUrl, parseChallenge } = await importDeviceCode(
      "transports/client/http/url.ts",
      "transports/client/oauth/text.ts",
    );
    for (const url of [
      "http://a@b/",
      "http://a\\b",
      "http://a/ b",
      "http://a/\r\nX: 1",
      "ftp://a",
      "http://a:0x50",
      "http://é",
    ]) {
      assert.throws(() => parseUrl(url), TypeError, url);
    }
    for (const url of ["HTTPS://A.b:443?q#f", "http://[::1]:81/a/b?c=/"]) {
      const { origin, pathname, search } = new URL(url);
      assert.deepEqual([parseUrl(url).origin, parseUrl(url).target], [origin, pathname + search]);
    }
    const header = 'Basic scope="no", Bearer realm="a\\", scope=x", Scope = "b c",error=bad, DPoP algs="x"';
    assert.deepEqual(Object.fromEntries(parseChallenge(header)), { realm: 'a", scope=x', scope: "b c", error: "bad" });
  });
});
