// What the features do with sockets, sessions and reboots.
import assert from "node:assert/strict";
import {
  accept,
  ASKABLE,
  Client,
  DEVICE,
  eventually,
  HASTY,
  NEWEST_LEGACY,
  serving,
  TASKS,
} from "./fixtures/features/client";
import { http, stdio } from "./fixtures/features/links";
import { LOG_LEVEL, OWN_FRAMES } from "./fixtures/features/suite/calls";
import { answerAll } from "./fixtures/features/suite/questions";
import { assertError, mirrorOf, MODERN, request, textOf, toolErrorOf } from "./support/peer";
import { explaining } from "./support/recovery";
import { engines } from "./support/sim";
import { bytes, chunks, exchange, head, post, toBytes, Wire } from "./support/wire";

const get = (session?: string) => head({ Accept: "text/event-stream", "Mcp-Session-Id": session }, "GET /mcp HTTP/1.1");
const isQuestion = ({ method }: any) => method === "elicitation/create";

for (const engine of engines) {
  describe(`streams on ${engine}`, () => {
    const bench = serving(http, { app: DEVICE, engine });
    const port = () => bench.link.sim.port!;

    it("never gives the last socket to a stream, a question or long work", async () => {
      const [modern, older] = [await bench.open(MODERN), await bench.open(NEWEST_LEGACY, ASKABLE)];
      await older.line.attach!();
      const listens = [];
      while (listens.length < 4) listens.push(await modern.listen({}));
      assertError(await modern.request("subscriptions/listen", { notifications: {} }), 1503, /maxStreams/);
      assert.equal((await exchange(port(), get())).status, 503);
      older.start("tools/call", { name: "job", arguments: { ms: 60_000 }, _meta: { progressToken: 1 } });
      await older.take(({ method }) => method === "notifications/progress");
      const greeting = older.start("tools/call", { name: "greet_too" });
      const { id } = await older.take(isQuestion);
      for (const name of ["greet_too", "job"]) assertError(await older.call(name), 1503, /maxConnections/);
      older.line.send({ jsonrpc: "2.0", id, result: accept({ name: "Ada" }) });
      assert.equal(textOf(await greeting.reply()), "Ada");
      // A handler that stops waiting gives its socket back.
      for (let times = 0; times < 3; times++) assert.equal(await older.text("impatient"), "nobody");
      listens[0].cancel();
      await eventually(() => modern.listen({}).catch(() => false), "the stream's place");
    });

    it("ends a session's stream when it opens another, and with the session", async () => {
      const session = (await exchange(port(), post(request("initialize")))).headers["mcp-session-id"];
      const first = (await Wire.open(port())).send(get(session));
      await first.until("text/event-stream");
      const second = (await Wire.open(port())).send(get(session));
      await first.until("\r\n0\r\n\r\n");
      assert.equal((await exchange(port(), head({ "Mcp-Session-Id": session }, "DELETE /mcp HTTP/1.1"))).status, 200);
      assert.deepEqual((await second.response()).messages, []);
      [first, second].forEach((wire) => wire.close());
    });

    it("refuses to listen for a client that takes no stream", async () => {
      const listen = (await bench.open(MODERN)).compose("subscriptions/listen", { notifications: {} });
      const { json } = await exchange(port(), post(listen, { ...mirrorOf(listen), Accept: "application/json" }));
      assertError(json, -32600, /text\/event-stream/);
    });

    it("leaves a handler stack to use each feature when the body comes in chunks", async () => {
      const client = await bench.open(MODERN, { ...ASKABLE, ...TASKS });
      const outcomes = {
        log: "complete",
        progress: "complete",
        change: "complete",
        elicit: "input_required",
        task: "task",
      };
      await (await bench.open(NEWEST_LEGACY)).watch("sensor://air");
      for (const [text, resultType] of Object.entries(outcomes)) {
        const _meta = { progressToken: 1, [LOG_LEVEL]: "debug" };
        const call = client.compose("tools/call", { name: "deep", arguments: { text, n: OWN_FRAMES }, _meta });
        const chunked = bytes(head({ ...mirrorOf(call), "Transfer-Encoding": "chunked" }), chunks(toBytes(call), 50));
        await explaining(bench.link.sim, async () => {
          const { json, messages } = await exchange(port(), chunked);
          assert.deepEqual([json.result.resultType, json.result.isError], [resultType, undefined]);
          assert.equal(messages.length, text === "log" || text === "progress" ? 2 : 1);
        });
      }
    });

    it("keeps an older client working across a restart, but no requestState or task", async () => {
      const [modern, older] = [
        await bench.open(MODERN, { ...ASKABLE, ...TASKS }),
        await bench.open("2025-06-18", ASKABLE),
      ];
      await older.result("resources/subscribe", { uri: "sensor://air" });
      const { requestState } = (await modern.call("greet")).result;
      const { taskId } = (await modern.call("job_required")).result;
      const args = ["--port", `${port()}`];
      // These clients outlive the process, so its end is no failure of theirs.
      modern.expectExit = older.expectExit = true;
      await bench.link.sim.stop();
      bench.link = await http({ app: DEVICE, engine, args });
      assert.equal(textOf(await older.converse("tools/call", { name: "greet_too" }, answerAll)), "Ada");
      assert.equal((await older.call("content")).result.content[4].type, "resource_link");
      const next = await older.watch();
      const lists = [(await next()).method, (await next()).method, (await next()).method];
      assert.deepEqual(
        lists,
        ["tools", "resources", "prompts"].map((list) => `notifications/${list}/list_changed`),
      );
      await older.result("resources/unsubscribe", { uri: "note://text" });
      for (const text of ["note://text", "sensor://air"]) await older.call("touch", { text });
      assert.deepEqual((await next()).params, { uri: "sensor://air" });
      await modern.call("greet");
      const retry = { requestState, inputResponses: { name: accept({ name: "Ada" }) } };
      assertError(await modern.call("greet", undefined, retry), -32602, /requestState/);
      assertError(await modern.request("tasks/get", { taskId }), -32602, /no task/);
    });
  });

  describe(`streams on ${engine} with four sockets`, () => {
    const bench = serving(http, { app: HASTY, engine });

    it("sends keep-alives on both kinds of stream, and leaves a socket free", async () => {
      const client = await bench.open(MODERN);
      const listen = client.compose("subscriptions/listen", { notifications: {} });
      const wires = [];
      for (const opening of [post(listen, mirrorOf(listen)), get(), get()]) {
        wires.push((await Wire.open(bench.link.sim.port!)).send(opening));
        for (let times = 0; times < 2; times++) await wires.at(-1)!.until("\r\n:\n\n");
      }
      assertError(await client.request("subscriptions/listen", { notifications: {} }), 1503, /maxConnections/);
      assert.equal(await client.text("echo", { text: "next" }), "next");
      wires.forEach((wire) => wire.close());
    });
  });

  describe(`the end of standard input on ${engine}`, () => {
    it("ends a question, a subscription and a task that are open", async () => {
      const link = await stdio({ app: DEVICE, engine });
      const modern = await Client.open(link, MODERN, TASKS);
      await modern.call("job", { ms: 600_000 });
      const listen = await modern.listen({});
      const older = await Client.open(link, NEWEST_LEGACY, ASKABLE);
      const greeting = older.start("tools/call", { name: "greet" });
      await older.take(isQuestion);
      link.sim.child.stdin.end();
      assert.match(toolErrorOf(await greeting.reply()), /left without answering/);
      assert.equal((await older.take(({ id }) => id === listen.id)).result.resultType, "complete");
      assert.equal(await link.sim.exited, 0);
    });
  });
}
