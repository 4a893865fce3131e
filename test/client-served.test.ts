// A server and its clients in one heap on XS, with the default options and both at their worst.
import assert from "node:assert/strict";
import type { ServerResponse } from "node:http";
import { setTimeout as delay } from "node:timers/promises";
import { limitsFor } from "../src/limits";
import { eventually } from "./fixtures/features/client";
import { modern, sendJson, serveHttp } from "./support/client";
import { headersFor, isBusy, loadsFor } from "./support/loads";
import { stopping } from "./support/mqtt";
import { call, textOf } from "./support/peer";
import { explaining } from "./support/recovery";
import { startSim } from "./support/sim";
import { exchange, post, times, Wire } from "./support/wire";

const app = "test/fixtures/apps/calling.ts";
const said = (text: string) => ({ content: [{ type: "text", text }] });
const RESULTS = [said("x".repeat(8000)), { ...said("é".repeat(2000)), structuredContent: times(450, String) }];

describe("a client in a served app", () => {
  const started = stopping();
  const ask = async ({ port }: { port: number }, name: string, url: string) =>
    (await exchange(port, post(call(name, { url })))).json;

  for (const heap of [64, 32]) {
    it(`aborts nothing in ${heap} KB when every call and connection has its costliest message`, async () => {
      const limits = limitsFor(heap * 1024);
      const sim = await started(startSim({ app, args: ["--heap", `${heap}k`] }));
      const unfinished: [ServerResponse, string][] = [];
      let result: object | undefined;
      const far = await started(
        serveHttp(
          modern((_, response, { id }) => {
            if (result === undefined) return said("fine");
            const body = JSON.stringify({ jsonrpc: "2.0", id, result });
            response.writeHead(200, { "content-type": "application/json" }).write(body.slice(0, -1));
            unfinished.push([response, "}"]);
          }),
        ),
      );
      await explaining(sim, async () => {
        for (const [at, { body, check }] of [0, 1].flatMap(() => Object.values(loadsFor(limits))).entries()) {
          result = RESULTS[(at >> 1) & 1];
          // The second half has two clients.
          const paths = at < 12 ? times(1 + (at % 3), () => "") : ["", "?second"].slice(at & 1);
          for (const path of paths)
            assert.ok((await ask(sim, "press", far.url + path)).result, "the server is shut out");
          const request = post(body, headersFor(limits)[at % 3]);
          const wires = await Promise.all(times(at % 2 ? 2 : 5, () => Wire.open(sim.port)));
          for (const wire of wires) wire.send(request.subarray(0, -1));
          await delay(20);
          const replies = wires.map((wire) =>
            wire
              .send(request.subarray(-1))
              .response()
              .finally(() => wire.close()),
          );
          await delay(at % 5);
          result = undefined;
          for (const [response, rest] of unfinished.splice(0)) response.end(rest);
          for (const { json } of await Promise.all(replies)) if (!isBusy(json)) check(json);
        }
        assert.equal(textOf(await ask(sim, "relay", far.url)), "fine");
      });
    });
  }

  it("takes the largest reply for a tool, and gives its cache up for the largest request", async () => {
    const sim = await started(startSim({ app }));
    const contents = [{ uri: "a://b", text: "x".repeat(3400) }];
    const far = await started(
      serveHttp(modern((_, __, { method }) => (method === "tools/call" ? RESULTS[0] : { contents, ttlMs: 60_000 }))),
    );
    assert.equal(textOf(await ask(sim, "relay", far.url)).length, 8000);
    for (let round = 0; round < 2; round++) await ask(sim, "read", far.url);
    assert.equal(far.count("resources/read"), 1);
    const { body, check } = loadsFor(limitsFor(65536))["the most strings"];
    check((await exchange(sim.port, post(body))).json);
    await ask(sim, "read", far.url);
    assert.equal(far.count("resources/read"), 2);
  });

  it("goes through a list that is longer than the heap, for a tool", async () => {
    const sim = await started(startSim({ app }));
    const tools = times(100, (at) => ({ name: `t${at}`, description: "x".repeat(at * 20), inputSchema: {} }));
    const far = await started(serveHttp(modern(() => ({ tools }))));
    assert.equal(textOf(await ask(sim, "list", far.url)), "100");
  });

  it("stays within the heap with subscriptions that keep ending, and an older server's questions", async () => {
    const sim = await started(startSim({ app }));
    const question = { method: "elicitation/create", params: { message: "?".repeat(1500) } };
    const far = await started(
      serveHttp((_, response, { id, method } = {}) => {
        if (method === "initialize") return sendJson(response, { id, result: { protocolVersion: "2025-11-25" } });
        if (method === "server/discover") return response.writeHead(400).end();
        if (method !== undefined || id !== undefined) return response.writeHead(202).end();
        response.writeHead(200, { "content-type": "text/event-stream" });
        response.write(
          times(6, (id) => `data: ${JSON.stringify({ id, ...question })}\n\n`)
            .slice(0, 1 + (far.requests.length % 6))
            .join(""),
        );
        setTimeout(() => response.end(), 30);
      }),
    );
    await explaining(sim, async () => {
      for (const { body, check } of [1, 2].flatMap(() => Object.values(loadsFor(limitsFor(65536))))) {
        const replies = await Promise.all(times(3, () => exchange(sim.port, post(body))));
        for (const { json } of replies) if (!isBusy(json)) check(json);
        if (far.requests.length < 12) await ask(sim, "watch", far.url);
      }
    });
    assert.ok(far.requests.some(({ body }) => body?.result?.action === "decline"));
  });

  it("leaves the client its socket, and serves whoever comes when the others are taken", async () => {
    const sim = await started(startSim({ app }));
    const far = await started(serveHttp(modern(() => undefined)));
    const wires = await Promise.all(times(7, () => Wire.open(sim.port)));
    for (const wire of wires) await wire.send(post(call("echo", { text: "" }))).response();
    await wires[0].send(post(call("press", { url: far.url }))).response();
    await eventually(async () => far.count("tools/call") === 1, "the call");
    await eventually(async () => wires.some(({ socket }) => (socket.read(), socket.closed)), "one makes room");
    assert.equal(textOf((await exchange(sim.port, post(call("echo", { text: "next" })))).json), "next");
    for (const wire of wires) wire.close();
  });

  it("says that it is busy, and sends nothing, in a heap that has no room for both", async () => {
    const sim = await started(startSim({ app, args: ["--heap", "16k"] }));
    const far = await started(serveHttp(modern(() => said("fine"))));
    assert.match((await ask(sim, "relay", far.url)).result.content[0].text, /maxHeldBytes.*sent nothing/);
    assert.deepEqual(far.requests, []);
  });
});
