// The gateway on a port, behind the checks that a device makes.
import { createHash, randomUUID, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { type AddressInfo, isIP } from "node:net";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, isInitializeRequest } from "@modelcontextprotocol/server";
import { UserError } from "../errors";
import type { Fleet } from "./fleet";
import { LIMITS } from "./limits";
import { GatewayServer, listenedUris } from "./server";

export interface HttpSettings {
  host: string;
  port: number;
  token?: string;
  allowedHosts: string[];
  tls?: { cert: Buffer; key: Buffer };
}

/** The codes are a device's: 1000 plus the status. */
class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly code = 1000 + status,
  ) {
    super(message);
  }
}

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

function checkAccess({ headers, url = "" }: IncomingMessage, { token, allowedHosts, tls }: HttpSettings): void {
  const base = `${tls ? "https" : "http"}://${headers.host ?? ""}`;
  const own = URL.canParse(base) ? new URL(base) : undefined;
  const name = own?.hostname.replace(/^\[(.*)\]$/, "$1") ?? "";
  // Any other name could be a web page's, pointed at this machine.
  if (!isIP(name) && name !== "localhost" && !allowedHosts.includes(name)) {
    throw new Refusal(403, "Forbidden: unknown Host. The gateway's --allow-host adds one.");
  }
  if (headers.origin !== undefined && headers.origin !== own?.origin) throw new Refusal(403, "Forbidden: other Origin");
  if (!/^\/(mcp\/?)?(\?|$)/.test(url)) throw new Refusal(404, "Not found: MCP is served at /mcp");
  const [, presented = ""] = /^Bearer +(.*)$/i.exec(headers.authorization ?? "") ?? [];
  if (token !== undefined && !timingSafeEqual(digest(presented), digest(token))) {
    throw new Refusal(401, "Unauthorized: send the gateway's token as Authorization: Bearer");
  }
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    bytes += chunk.length;
    if (bytes > LIMITS.bodyBytes) throw new Refusal(413, `The body is larger than ${LIMITS.bodyBytes} bytes`);
    chunks.push(chunk);
  }
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    throw new Refusal(400, "Parse error: the body is not JSON", -32700);
  }
}

function refuse(request: IncomingMessage, response: ServerResponse, error: unknown): void {
  if (response.headersSent) return void response.destroy();
  const { status, code, message } = error instanceof Refusal ? error : new Refusal(500, "Internal error", -32603);
  // The rest of the body is dropped as it comes. Closing now could reset the connection before the reason is read.
  request.resume();
  response.writeHead(status, {
    "Content-Type": "application/json",
    ...(status === 401 && { "WWW-Authenticate": "Bearer" }),
  });
  response.end(JSON.stringify({ jsonrpc: "2.0", error: { code, message } }));
}

function listenerFor(fleet: Fleet, settings: HttpSettings): RequestListener {
  const handler = createMcpHandler(({ era }) => new GatewayServer(fleet, era === "modern"), { bus: fleet.bus });
  const serveStateless = toNodeHandler(handler);
  /** Older clients need one for questions, cancellation and notifications. The least recently used is first. */
  const sessions = new Map<string, NodeStreamableHTTPServerTransport>();

  async function openSession(): Promise<NodeStreamableHTTPServerTransport> {
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized(id) {
        if (sessions.size >= LIMITS.sessions) void sessions.values().next().value?.close();
        sessions.set(id, transport);
        server.followChanges();
      },
    });
    transport.onclose = () => sessions.delete(transport.sessionId!);
    const server = new GatewayServer(fleet, false);
    await server.connect(transport);
    return transport;
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    checkAccess(request, settings);
    const body = request.method === "POST" ? await readJson(request) : undefined;
    const isOpening = (body as { method?: unknown } | null)?.method === "initialize" && isInitializeRequest(body);
    if (isOpening) return (await openSession()).handleRequest(request, response, body);
    const id = request.headers["mcp-session-id"];
    if (typeof id === "string") {
      const session = sessions.get(id);
      if (!session) throw new Refusal(404, "The session has ended. Initialize again.");
      sessions.delete(id);
      sessions.set(id, session);
      return session.handleRequest(request, response, body);
    }
    const uris = listenedUris(body);
    if (uris.length === 0) return serveStateless(request, response, body);
    const { done, release } = fleet.watch(uris);
    await done.catch(() => {});
    await serveStateless(request, response, body).finally(release);
  }

  return (request, response) => void serve(request, response).catch((error) => refuse(request, response, error));
}

/** Starts to listen, and returns the URL. */
export async function serveOnPort(fleet: Fleet, settings: HttpSettings): Promise<string> {
  const { host, port, tls } = settings;
  const listener = listenerFor(fleet, settings);
  try {
    const server = tls ? createSecureServer(tls, listener) : createServer(listener);
    await once(server.listen(port, host), "listening");
    const bound = (server.address() as AddressInfo).port;
    return `${tls ? "https" : "http"}://${isIP(host) === 6 ? `[${host}]` : host}:${bound}/mcp`;
  } catch (error) {
    const remedy = `Check --host and --port${tls ? ", and that --cert and --key are a pair in PEM" : ""}.`;
    throw new UserError(`cannot serve on port ${port} (${(error as Error).message}). ${remedy}`);
  }
}
