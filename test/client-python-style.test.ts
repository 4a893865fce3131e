// The client on XS against a server that writes as the Python SDK does, with a list as long as Home Assistant's.
import assert from "node:assert/strict";
import { serveHttp, startClient, type Driver } from "./support/client";
import { stopping } from "./support/mqtt";
import { assertRecovered } from "./support/recovery";
import { times } from "./support/wire";

const TEXT = 'Küche 😀 "]}, \\';
const toolsOf = (count: number) =>
  times(count, (at) => ({
    name: `tool_${at}`,
    description: `${TEXT} ${"Turns a thing on. ".repeat(at % 40)}`,
    inputSchema: { type: "object", properties: { domain: { type: "array", items: { enum: times(at % 30, String) } } } },
  }));
const escaped = (value: unknown) =>
  JSON.stringify(value, null, 1)
    .replace(/\n */g, " ")
    .replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

describe("the client, with a server in the Python SDK's style", () => {
  const started = stopping();
  let client: Driver;
  before(() => (client = startClient()));
  after(() => client.stop());

  async function connect(style: { events?: boolean; ending?: string; session?: string; tools?: object[] }) {
    const server = await started(
      serveHttp(({ url, headers, method: verb }, response, body) => {
        if (url === "/mcp") return response.writeHead(307, { location: `${server.url}/` }).end();
        if (verb !== "POST") return response.writeHead(405).end();
        const { id, method } = body;
        const known = method === "initialize" || headers["mcp-session-id"] === style.session;
        if (!known || method === "server/discover") return response.writeHead(400).end("Bad Request: No valid session");
        if (id === undefined) return response.writeHead(202, { "content-type": "application/json" }).end();
        const result = {
          initialize: { protocolVersion: "2025-06-18", capabilities: {}, serverInfo: { name: "home" } },
          "tools/list": { tools: style.tools, ttlMs: 60_000 },
          "tools/call": { content: [{ type: "text", text: TEXT.repeat(body.params.arguments?.count ?? 1) }] },
        }[method as string];
        const json = escaped({ jsonrpc: "2.0", result, id });
        const text = style.events
          ? `id: 1\r\ndata: \r\n\r\n: ping\r\n\r\nevent: message\r\ndata: ${json}\r\n\r\n`
          : json;
        response.setHeader("content-type", style.events ? "text/event-stream; charset=utf-8" : "application/json");
        if (style.session) response.setHeader("mcp-session-id", style.session);
        if (style.ending === "length") return response.end(text);
        if (style.ending === "close") response.setHeader("connection", "close").removeHeader("transfer-encoding");
        for (let at = 0; at < text.length; at += 777) response.write(text.slice(at, at + 777));
        response.end();
      }),
    );
    await client.use({ url: server.url });
    return server;
  }

  for (const events of [true, false]) {
    for (const ending of ["length", "chunks", "close"]) {
      it(`calls, and lists over 40 KB in one page, as ${events ? "events" : "JSON"} that end by ${ending}`, async () => {
        const tools = toolsOf(80);
        assert.ok(escaped(tools).length > 40_000);
        await connect({ events, ending, tools, session: events ? "a1" : undefined });
        assert.equal(await client.text("any"), TEXT);
        // The second shows that what was left of the page has not been cached.
        for (let round = 0; round < 2; round++) await client.send("listTools", { hooks: ["each"] });
        assert.deepEqual(client.valuesOf("each"), [...tools, ...tools]);
      });
    }
  }

  it("gathers a list that fits, waits for a slow `each`, and names the remedy for what does not fit", async () => {
    const style = { events: true, tools: toolsOf(24) };
    await connect(style);
    assert.deepEqual(await client.send("listTools"), style.tools);
    await client.send("listTools", { pausing: 1 });
    assert.equal(client.valuesOf("each").length, 24);
    await assert.rejects(client.send("listTools", { failing: true }), /each has failed/);
    const atRest = await client.heap();
    style.tools = toolsOf(100);
    await assert.rejects(client.send("listTools"), { code: 1502, message: /maxHeldBytes.*`each`/ });
    await assert.rejects(client.send("listTools", { pausing: -1, timeoutMs: 9000 }), /maxHeldBytes/);
    style.tools = [{ ...style.tools[0], description: "x".repeat(9000) }];
    await assert.rejects(client.send("listTools"), /over 8192 bytes \(maxBodyBytes\).*heapBytes/);
    await assert.rejects(client.text("any", { count: 400 }), /over 8192 bytes \(maxBodyBytes\).*heapBytes/);
    assert.equal(await client.text("any", { count: 200 }), TEXT.repeat(200));
    await assertRecovered(client, { ...atRest, used: atRest.used + 1024 });
  });

  it("begins a new session when a restarted server answers 400", async () => {
    const style = { session: "first" };
    const server = await connect(style);
    await client.text("any");
    style.session = "second";
    assert.equal(await client.text("any"), TEXT);
    assert.equal(
      server.requests.filter(({ path, body }) => path === "/mcp/" && body.method === "initialize").length,
      2,
    );
  });

  it("says what to check when it is refused without a reason", async () => {
    const server = await started(
      serveHttp(({ url }, response) =>
        response.writeHead(Number(url!.slice(1)), { location: "/new?s3cret" }).end("No"),
      ),
    );
    const hints = { 301: /redirect to "\/new" is not/, 401: /the token/, 404: /the path/, 405: /Streamable HTTP/ };
    for (const [status, message] of Object.entries(hints)) {
      await client.use({ url: `${server.origin}/${status}` });
      await assert.rejects(client.text("any"), { code: 1000 + Number(status), message });
    }
  });
});
