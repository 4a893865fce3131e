// `echo` on the official TypeScript SDK, as its documentation sets up 2026-07-28, with every choice made for speed.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { localhostHostValidation, localhostOriginValidation, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

const definition = { description: "Return the text unchanged", inputSchema: z.object({ text: z.string() }) };

// The SDK calls this for each request.
function makeServer(): McpServer {
  const server = new McpServer({ name: "official", version: "1.0.0" });
  server.registerTool("echo", definition, ({ text }) => ({ content: [{ type: "text", text }] }));
  return server;
}

const handle = toNodeHandler(createMcpHandler(makeServer, { responseMode: "json" }));
const [checkHost, checkOrigin] = [localhostHostValidation(), localhostOriginValidation()];

const listener = createServer((request, response) => {
  if (!checkHost(request, response) || !checkOrigin(request, response)) return;
  // A body that is handed over parsed spares the SDK its web streams.
  let body = "";
  request.setEncoding("utf8").on("data", (text) => (body += text));
  request.on("end", () => handle(request, response, JSON.parse(body)));
}).listen(0, "127.0.0.1", () => console.error(`port=${(listener.address() as AddressInfo).port}`));

process.on("SIGUSR2", () => {
  gc!();
  console.error(`heapUsed=${process.memoryUsage().heapUsed}`);
});
