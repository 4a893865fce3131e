// The client on XS against the official SDKs' servers, and against small ones for what those never do.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomUUID, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { McpServer as OldServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { SubscribeRequestSchema, UnsubscribeRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import { eventually } from "./fixtures/features/client";
import { listen } from "./support/broker";
import { scratch } from "./support/cli";
import { modern, sendJson, serveHttp, startClient, type Driver } from "./support/client";
import { stopping } from "./support/mqtt";

const said = (text: string) => ({ content: [{ type: "text" as const, text }] });
const FORM = {
  message: "Who?",
  requestedSchema: { type: "object", properties: { name: { type: "string" } } },
} as const;
const happened: string[] = [];
const happens = (what: string) => eventually(async () => happened.includes(what), what);

function withAdd(server: any) {
  const schemas = { inputSchema: z.object({ a: z.int(), b: z.int() }), outputSchema: z.object({ sum: z.int() }) };
  server.registerTool("add", schemas, ({ a, b }: any) => ({ ...said("added"), structuredContent: { sum: a + b } }));
  server.registerResource("note", "note://a", {}, () => ({ contents: [{ uri: "note://a", text: "note" }] }));
  server.registerPrompt("hi", {}, () => ({ messages: [{ role: "user", content: said("hi").content[0] }] }));
  return server;
}

function oldServer() {
  const made = withAdd(
    new OldServer({ name: "v1", version: "1" }, { capabilities: { resources: { subscribe: true } } }),
  );
  made.server.setRequestHandler(SubscribeRequestSchema, () => ({}));
  made.server.setRequestHandler(UnsubscribeRequestSchema, () => (happened.push("unsubscribed"), {}));
  made.registerTool(
    "ask",
    {},
    async () => (await made.server.ping(), said((await made.server.elicitInput(FORM)).content.name)),
  );
  made.registerTool("touch", {}, async () => (await made.server.sendResourceUpdated({ uri: "note://a" }), said("")));
  made.registerTool("wait", {}, async ({ signal, sendNotification, _meta }: any) => {
    await sendNotification({ method: "notifications/progress", params: { ..._meta, progress: 1 } });
    return new Promise(() => signal.addEventListener("abort", () => happened.push("cancelled")));
  });
  return made;
}

function newServer() {
  const made = withAdd(new McpServer({ name: "v2", version: "1" }));
  const zoned = z.object({ zone: z.string().meta({ "x-mcp-header": "Zone" }) });
  made.registerTool("zoned", { inputSchema: zoned }, ({ zone }: any) => said(zone));
  made.registerTool("ask", {}, ({ mcpReq }: any) => {
    const name = mcpReq.inputResponses?.who?.content.name;
    return name ? said(name) : inputRequired({ inputRequests: { who: inputRequired.elicit(FORM) } });
  });
  return made;
}

describe("the client on XS", () => {
  const started = stopping();
  let client: Driver;
  before(() => (client = startClient()));
  beforeEach(() => {
    happened.length = 0;
    client.answer = () => ({ action: "accept", content: { name: "Ada" } });
  });
  after(() => client.stop());

  async function useEverything(version: string, name: string) {
    const { protocolVersion, serverInfo } = await client.send("discover");
    assert.deepEqual([protocolVersion, serverInfo.name], [version, name]);
    assert.equal(await client.send("add", { a: 1, b: 2 }), 3);
    await assert.rejects(client.send("add", { a: 100, b: 2 }), { code: 1502, message: /sum/ });
    await assert.rejects(client.send("add", { a: "1", b: 2 }), /integer/);
    assert.equal((await client.send("listTools"))[0].outputSchema.properties.sum.type, "integer");
    assert.equal((await client.send("readResource", "note://a")).contents[0].text, "note");
    assert.equal((await client.send("getPrompt", "hi")).messages[0].content.text, "hi");
    assert.equal(await client.text("ask"), "Ada");
  }

  async function useOldServer(streams: boolean) {
    await useEverything("2025-11-25", "v1");
    const subscribing = client.send("subscribe", { resourceSubscriptions: ["note://a"], hooks: ["onNotification"] });
    await subscribing;
    await client.text("touch");
    await client.seen("onNotification");
    await subscribing.cancel();
    await happens("unsubscribed");
    await assert.rejects(client.text("wait", {}, { timeoutMs: 150, hooks: ["onProgress"] }), { code: 1504 });
    assert.equal(client.valuesOf("onProgress").length, streams ? 1 : 0);
    await happens("cancelled");
    // The user's time is not the server's.
    const { answer } = client;
    client.answer = (question) => new Promise((resolve) => setTimeout(resolve, 500, answer(question)));
    assert.equal(await client.text("ask", {}, { timeoutMs: 400 }), "Ada");
  }

  for (const enableJsonResponse of [false, true]) {
    it(`uses the official v1 server with ${enableJsonResponse ? "JSON" : "SSE"}, and outlives its session`, async () => {
      const sessions = new Map<unknown, StreamableHTTPServerTransport>();
      const server = await started(
        serveHttp(async (request, response, body) => {
          const id = request.headers["mcp-session-id"];
          if (id && !sessions.has(id)) return void response.writeHead(404).end();
          const onsessioninitialized = (made: string) => void sessions.set(made, transport);
          const options = { sessionIdGenerator: randomUUID, enableJsonResponse, onsessioninitialized };
          const transport: any = sessions.get(id) ?? new StreamableHTTPServerTransport(options);
          if (!id) await oldServer().connect(transport);
          await transport.handleRequest(request, response, body);
        }),
      );
      await client.use({ url: server.url, asks: true });
      await useOldServer(!enableJsonResponse);
      await client.send("subscribe", { resourceSubscriptions: ["note://a"], hooks: ["onResumed"] });
      sessions.clear();
      assert.equal(await client.send("add", { a: 2, b: 2 }), 4);
      await client.seen("onResumed");
      assert.equal(server.count("initialize"), 2);
      await client.send("close");
      assert.equal(server.requests.at(-1)!.verb, "DELETE");
    });
  }

  it("uses the official v1 server over a stream, also if it ignores server/discover", async () => {
    let deaf = false;
    const { port } = await started(
      listen((socket) => {
        const connect = () => oldServer().connect(new StdioServerTransport(socket, socket));
        socket.write("booting...\n");
        if (deaf) socket.once("data", connect);
        else connect();
      }),
    );
    await client.use({ port, asks: true });
    await useOldServer(true);
    deaf = true;
    await client.use({ port, probeMs: 100 });
    assert.equal(await client.send("add", { a: 2, b: 2 }), 4);
  });

  for (const responseMode of ["sse", "json"] as const) {
    it(`uses the official v2 server with ${responseMode} replies, and learns a tool's headers`, async () => {
      const handler = createMcpHandler(newServer, { responseMode });
      const server = await started(serveHttp(toNodeHandler(handler) as any));
      await client.use({ url: server.url, asks: true });
      const zone = " é\r\nX-Evil: 1";
      assert.deepEqual([await client.text("zoned", { zone }), await client.text("zoned", { zone: "b" })], [zone, "b"]);
      assert.deepEqual([server.count("tools/call"), server.count("tools/list")], [3, 1]);
      assert.ok(server.requests.every(({ headers }) => !headers["x-evil"]));
      await useEverything("2026-07-28", "v2");
      await client.send("subscribe", { toolsListChanged: true, hooks: ["onNotification"] });
      handler.notify.toolsChanged();
      await client.seen("onNotification");
      await client.send("close");
    });
  }

  it("keeps results for their ttlMs, in a bounded cache", async () => {
    const server = await started(
      serveHttp(
        modern((_, __, { params: { uri } }) => ({ contents: [{ uri, text: "x".repeat(900) }], ttlMs: parseInt(uri) })),
      ),
    );
    await client.use({ url: server.url });
    async function fetched(...uris: string[]) {
      const before = server.count("resources/read");
      for (const uri of uris) await client.send("readResource", uri);
      return server.count("resources/read") - before;
    }
    assert.deepEqual(
      [await fetched("0", "0"), await fetched("-1", "-1"), await fetched("60000a", "60000a")],
      [2, 2, 1],
    );
    assert.deepEqual([await fetched("60000b", "60000a", "60000c", "60000a"), await fetched("60000b")], [2, 1]);
    await fetched("50");
    await eventually(async () => (await fetched("50")) === 1, "expiry");
  });

  it("forgets a list's pages when the server no longer knows a cursor", async () => {
    let current = "old";
    const server = await started(
      serveHttp(
        modern((_, response, { id, params: { cursor } }) => {
          if (cursor === undefined) return { prompts: [{ name: "a" }], nextCursor: current, ttlMs: 60_000 };
          if (cursor === current) return { prompts: [{ name: "b" }] };
          sendJson(response, { jsonrpc: "2.0", id, error: { code: -32602, message: "Bad cursor" } });
        }),
      ),
    );
    await client.use({ url: server.url });
    await client.send("listPrompts");
    current = "new";
    await assert.rejects(client.send("listPrompts"), /Bad cursor/);
    assert.deepEqual(await client.send("listPrompts"), [{ name: "a" }, { name: "b" }]);
  });

  it("follows a redirect within its origin only", async () => {
    const other = await started(serveHttp((_, response) => sendJson(response, {})));
    const answer = modern(() => said("moved"));
    const server = await started(
      serveHttp((request, response, body) => {
        const location = { "/mcp": "/new", "/away": other.url }[request.url!];
        return location ? response.writeHead(307, { location }).end() : answer(request, response, body);
      }),
    );
    await client.use({ url: server.url, token: "s3cret" });
    assert.equal(await client.text("any"), "moved");
    assert.equal(server.requests.at(-1)!.headers.authorization, "Bearer s3cret");
    await client.use({ url: `${server.origin}/away`, token: "s3cret" });
    await assert.rejects(client.text("any"), /redirect to .* is not followed/);
    assert.deepEqual(other.requests, []);
    await assert.rejects(client.use({ url: server.url, token: "a\r\nX: 1" }), /The token must/);
    await assert.rejects(client.use({ url: server.url, headers: { X: "a\r\nY: 1" } }), /not printable/);
    await assert.rejects(client.use({ url: "https://localhost" }), /needs the option `tls`/);
  });

  it("sends a read again on a kept connection that has died, and never a call", async () => {
    let dying = false;
    const server = await started(
      serveHttp(modern(({ socket }) => (dying ? ((dying = false), socket.destroy()) : { ...said(""), prompts: [] }))),
    );
    await client.use({ url: server.url });
    await client.send("discover");
    dying = true;
    assert.deepEqual(await client.send("listPrompts"), []);
    dying = true;
    await assert.rejects(client.text("toggle"), { code: 1521 });
    assert.deepEqual([server.count("prompts/list"), server.count("tools/call")], [2, 1]);
  });
});

describe("the client over https, on Node", () => {
  const started = stopping();
  const space = scratch();

  it("verifies the certificate and the host's name", async () => {
    const client = space.keep(startClient("node", { file: "client-tls" }));
    const key = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    const openssl = (args: string) =>
      execFileSync("openssl", `req ${key} ${args}`.split(" "), { cwd: space.folder, stdio: "pipe" });
    openssl("-subj /CN=authority -keyout ca.key -out ca.pem");
    openssl(
      "-subj /CN=server -addext subjectAltName=DNS:localhost -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem",
    );
    const read = (name: string) => readFileSync(space.path(name));
    const secure = createServer({ key: read("key.pem"), cert: read("cert.pem") });
    const { port, requests } = await started(
      serveHttp(
        modern(() => said("secure")),
        secure,
      ),
    );
    const certificate = [...new X509Certificate(read("ca.pem")).raw];
    await client.use({ url: `https://localhost:${port}/mcp`, token: "s3cret" });
    await assert.rejects(client.text("any"), { code: 1521, message: /certificate/ });
    await client.use({ url: `https://127.0.0.1:${port}/mcp`, token: "s3cret", certificate });
    await assert.rejects(client.text("any"), { code: 1521, message: /does not match/ });
    assert.deepEqual(requests, []);
    await client.use({ url: `https://localhost:${port}/mcp`, token: "s3cret", certificate });
    assert.equal(await client.text("any"), "secure");
  });
});
