// One device on a broker or a router, for a command that talks to no other.
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { UserError } from "../errors";
import { printable } from "../shell";
import { openBroker } from "./open-broker";
import type { UrlTarget } from "./target";
import { withToken } from "./token-in-meta";

const MAX_MESSAGE_BYTES = 16 << 20;

/** For mqtt://BROKER/PREFIX/NAME, or the same with zenoh://. Closing it leaves the broker. */
export async function brokerTransportFor({ url, token, login }: UrlTarget): Promise<Transport> {
  const levels = url.pathname.split("/").filter((level) => level !== "");
  const server = decodeURIComponent(levels.pop() ?? "");
  if (server === "")
    throw new UserError(`end the URL with the device's name, as in ${url.protocol}//${url.host}/mcp/greenhouse`);
  const present = new Set<string>();
  let trouble: string | undefined;
  const broker = await openBroker(new URL(`/${levels.join("/")}`, url), {
    ...login,
    maxMessageBytes: MAX_MESSAGE_BYTES,
    onOnline: (name) => present.add(name),
    onOffline: (name) => present.delete(name),
    onTrouble: (reason) => (trouble ??= reason),
  });
  await broker.surveyed;
  if (!present.has(server)) {
    await broker.close();
    if (trouble)
      throw new UserError(
        `cannot use the ${url.protocol === "zenoh:" ? "router" : "broker"} at ${url.host}: ${printable(trouble)}`,
      );
    const others = present.size ? `These are: ${printable([...present].slice(0, 20).join(", "))}` : "None is.";
    throw new UserError(`no device "${server}" is online under "${broker.prefix}" at ${url.host}. ${others}`);
  }
  const transport = broker.transportTo(server);
  const [send, close] = [transport.send.bind(transport), transport.close.bind(transport)];
  transport.send = (message) => send(token ? (withToken(message, token) as JSONRPCMessage) : message);
  transport.close = () => close().finally(() => broker.close());
  return transport;
}
