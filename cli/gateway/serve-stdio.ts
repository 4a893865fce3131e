// The gateway on standard input and output.
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import type { Fleet } from "./fleet";
import { GatewayServer, listenedUris } from "./server";

/** Settles when the input ends. */
export function serveOnStdio(fleet: Fleet): Promise<void> {
  const transport = new StdioServerTransport();
  serveStdio(({ era }) => new GatewayServer(fleet, era === "modern").followChanges(), { transport });
  const deliver = transport.onmessage!;
  const listens = new Map<unknown, () => void>();
  const end = (id: unknown): void => {
    listens.get(id)?.();
    listens.delete(id);
  };
  transport.onmessage = (message) => {
    if ("method" in message && message.method === "notifications/cancelled") end(message.params?.requestId);
    const uris = listenedUris(message);
    if (uris.length === 0 || !("id" in message)) return deliver(message);
    end(message.id);
    const { done, release } = fleet.watch(uris);
    listens.set(message.id, release);
    // It is acknowledged once the devices listen, so no update after that is missed.
    void done.catch(() => {}).then(() => listens.get(message.id) === release && deliver(message));
  };
  const onclose = transport.onclose;
  return new Promise((resolve) => {
    transport.onclose = () => (onclose?.(), resolve());
    process.stdin.once("end", resolve);
  });
}
