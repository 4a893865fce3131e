// A client whose server is on the line MQTT. Each datagram closes it, and may name a method for a new one to call.
import { ClientError, createClient, type Client } from "mcp-xs/client";
import { http } from "mcp-xs/client-http";
import { mqtt } from "mcp-xs/client-mqtt";
import { stream } from "mcp-xs/client-stream";
import { ERROR, MQTT, RESULT } from "./tape";
import { emit, Stream, UDP } from "./world";

const TRANSPORTS = Object.freeze({
  http: () => http({ url: `http://127.0.0.1:${MQTT}/mcp` }),
  stream: () => stream({ open: (callbacks) => new Stream({ port: MQTT, ...callbacks }) }),
  mqtt: () => mqtt({ url: `mqtt://127.0.0.1:${MQTT}`, server: "far", clientId: "me" }),
});

const OPTIONS = Object.freeze({ timeoutMs: 20_000, onProgress() {}, each() {} });

const METHODS = Object.freeze({
  call: (client: Client) => client.callTool("any", {}, OPTIONS),
  list: (client: Client) => client.listTools(OPTIONS),
  read: (client: Client) => client.readResource("a://b", OPTIONS),
  listen: (client: Client) => client.subscribe({ toolsListChanged: true }),
});

const onRequest = () => ({ action: "decline" });

/** The server's own errors have any text, so only their kind is told. */
function report(error: Error): void {
  const isServers = error instanceof ClientError && error.status !== undefined;
  emit(ERROR, isServers ? "refused" : `${error instanceof ClientError ? "" : "foreign: "}${error.message}`);
}

export function client({ transports: [name], serverBytes: heapBytes }: any) {
  let made: Client | undefined;
  const udp = new UDP({
    onReadable() {
      const method = METHODS[String.fromArrayBuffer(udp.read()!) as "call"];
      made?.close();
      if (method === undefined) return;
      made = createClient({ name: "a", version: "1", transport: TRANSPORTS[name as "http"](), heapBytes, onRequest });
      method(made).then(() => emit(RESULT, "done"), report);
    },
  });
  return {
    get heldBytes(): number {
      return (made as any)?.session.heldBytes;
    },
    close: () => udp.close(),
  };
}
