// The HTTP+SSE transport of 2024-11-05.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { ASKABLE, DEVICE, eventually, serving } from "./fixtures/features/client";
import { sse } from "./fixtures/features/links";
import { featureSuite } from "./fixtures/features/suite/index";
import { answerAll } from "./fixtures/features/suite/questions";
import { echo, textOf } from "./support/peer";
import { engines } from "./support/sim";
import { exchange, head, post, Wire } from "./support/wire";

describe("features over HTTP+SSE on xs", () => featureSuite(sse, "xs"));

for (const engine of engines) {
  describe(`HTTP+SSE on ${engine}`, () => {
    const bench = serving(sse, { app: DEVICE, engine });
    const statusOf = async (request: Buffer) => (await exchange(bench.link.sim.port!, request)).status;

    it("serves the official v1 client", async () => {
      const client = new Client({ name: "test", version: "1" }, { capabilities: ASKABLE });
      for (const schema of [ElicitRequestSchema, CreateMessageRequestSchema, ListRootsRequestSchema]) {
        client.setRequestHandler(schema, answerAll as never);
      }
      await client.connect(new SSEClientTransport(new URL(`http://127.0.0.1:${bench.link.sim.port}/sse`)));
      try {
        assert.equal(textOf({ result: await client.callTool({ name: "survey" }) }), "Ada,Hi,file:///work,accept");
        assert.equal(((await client.readResource({ uri: "big://log" })).contents[0] as any).text.length, 1 << 20);
      } finally {
        await client.close();
      }
    });

    it("takes messages only for a stream that is open", async () => {
      const stream = (await Wire.open(bench.link.sim.port!)).send(head({}, "GET /sse HTTP/1.1"));
      await stream.until("event: endpoint\ndata: ");
      const line = `POST ${await stream.until("\n")} HTTP/1.1`;
      assert.equal(await statusOf(post(echo("hi"), {}, line)), 202);
      await stream.until("event: message\ndata: ");
      assert.equal(textOf(JSON.parse(await stream.until("\n"))), "hi");
      assert.equal(await statusOf(post(echo("hi"), { Origin: "https://example.com" }, line)), 403);
      assert.equal(await statusOf(post(echo("hi"), {}, "POST /messages?sessionId=0 HTTP/1.1")), 404);
      assert.equal(await statusOf(post(echo("hi"), {}, "POST /sse HTTP/1.1")), 405);
      stream.close();
      await eventually(async () => (await statusOf(post(echo("hi"), {}, line))) === 404, "the stream to close");
    });
  });
}
