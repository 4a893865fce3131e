// A client that speaks JSON-RPC by hand, the same over either transport.
import assert from "node:assert/strict";
import { engines, startSim, startStdio, type Running, type SimOptions } from "./sim";
import { bytes, post, toBytes, Wire, type Bytes, type Headers } from "./wire";

export const MODERN = "2026-07-28";
export const LEGACY = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
export const META = {
  "io.modelcontextprotocol/protocolVersion": MODERN,
  "io.modelcontextprotocol/clientCapabilities": {},
};

export const BENCH = "test/fixtures/apps/workbench.ts";
export const IMPATIENT = "test/fixtures/apps/impatient.ts";

export const transports = ["http", "stdio"] as const;
export const pairings = engines.flatMap((engine) => transports.map((transport) => ({ engine, transport })));

export const request = (method: string, params?: object, id: unknown = 1) => ({ jsonrpc: "2.0", id, method, params });
export const call = (name: string, args?: unknown, id: unknown = 1) =>
  request("tools/call", { name, arguments: args }, id);
export const echo = (text: string, id: unknown = 1) => call("echo", { text }, id);
export const notification = (method: string, params?: object) => ({ jsonrpc: "2.0", method, params });
export const withMeta = (message: any, meta: object) => ({
  ...message,
  params: { ...message.params, _meta: { ...message.params?._meta, ...meta } },
});
export const modern = (message: object) => withMeta(message, META);

/** A call whose arguments are given as JSON text or bytes. */
export const rawCall = (name: string, ...args: Bytes[]) =>
  bytes(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":`, ...args, "}}");

/** The headers that a 2026 client derives from its message. */
export function mirrorOf(message: any): Headers {
  const version = message.params?._meta?.["io.modelcontextprotocol/protocolVersion"];
  return version
    ? { "MCP-Protocol-Version": version, "Mcp-Method": message.method, "Mcp-Name": message.params.name }
    : {};
}

/** The text of a tool's result, which must not be an error. */
export function textOf(reply: any): string {
  assert.ok(reply.result && !reply.result.isError, JSON.stringify(reply));
  return reply.result.content[0].text;
}

export function toolErrorOf(reply: any): string {
  assert.equal(reply.result?.isError, true, JSON.stringify(reply));
  return reply.result.content[0].text;
}

export function assertError(reply: any, code: number, message?: RegExp): void {
  assert.equal(reply.error?.code, code, JSON.stringify(reply).slice(0, 400));
  if (message) assert.match(reply.error.message, message);
}

export interface Peer {
  sim: Running;
  /** Sends a message, and returns the text of each message up to and including its reply. */
  exchange(message: Bytes | object): Promise<string[]>;
  /** Sends a message and returns its reply. */
  ask(message: Bytes | object): Promise<any>;
  /** Sends a message and asserts that it gets no reply. */
  tell(message: Bytes | object): Promise<void>;
  /** Starts a call that reports progress, and returns once it has. `end` asserts that no reply came. */
  begin(message: object): Promise<{ end(): Promise<void> }>;
  stop(): Promise<void>;
}

type Link = Omit<Peer, "ask">;

async function overHttp(options: SimOptions): Promise<Link> {
  const sim = await startSim(options);
  let wire: Wire | undefined;
  let session: string | undefined;
  const framed = (message: Bytes | object) => post(message, { "Mcp-Session-Id": session, ...mirrorOf(message) });

  async function send(message: Bytes | object) {
    wire ??= await Wire.open(sim.port);
    const response = await wire.send(framed(message)).response();
    session = response.headers["mcp-session-id"] ?? session;
    if (response.headers.connection === "close") wire = void wire.close();
    return response;
  }

  return {
    sim,
    async exchange(message) {
      const { text, headers } = await send(message);
      return headers["content-type"] === "application/json" ? [text] : text.match(/(?<=^data: ).*/gm)!;
    },
    async tell(message) {
      const { status, text } = await send(message);
      assert.deepEqual([status, text], [202, ""]);
    },
    async begin(message) {
      const own = await Wire.open(sim.port);
      await own.send(framed(message)).until("notifications/progress");
      const end = async () => assert.doesNotMatch(await own.until("\r\n0\r\n\r\n"), /"(result|error)"/);
      return { end: () => end().finally(() => own.close()) };
    },
    stop: () => sim.stop().finally(() => wire?.close()),
  };
}

function overStdio(options: SimOptions): Link {
  const sim = startStdio(options);
  const send = (message: Bytes | object) => sim.send(bytes(toBytes(message), "\n"));

  async function exchange(message: Bytes | object) {
    send(message);
    const lines: string[] = [];
    do lines.push((await sim.nextLine()) ?? assert.fail(`the server ended:\n${sim.stderr()}`));
    while (JSON.parse(lines.at(-1)!).method);
    return lines;
  }

  async function assertSilent() {
    const lines = await exchange(request("ping", undefined, "after"));
    assert.deepEqual(lines, ['{"jsonrpc":"2.0","id":"after","result":{}}']);
  }

  return {
    sim,
    exchange,
    tell: (message) => (send(message), assertSilent()),
    async begin(message) {
      send(message);
      assert.equal(JSON.parse((await sim.nextLine())!).method, "notifications/progress");
      return { end: assertSilent };
    },
    stop: sim.stop,
  };
}

export async function startPeer(transport: (typeof transports)[number], options: SimOptions): Promise<Peer> {
  const link = transport === "http" ? await overHttp(options) : overStdio(options);
  return { ...link, ask: async (message) => JSON.parse((await link.exchange(message)).at(-1)!) };
}
