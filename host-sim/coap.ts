// A module of its own, so that a simulator without --coap holds none of CoAP.
import { coap } from "mcp-xs/coap";
import type { Settings } from "./settings";

/** The transport for `--coap`. It prints where it listens. */
export function simulatedCoap({ address, coapPort }: Settings): ReturnType<typeof coap> {
  const host = address === "0.0.0.0" ? "127.0.0.1" : address;
  const onListening = (port: number): void => console.error(`Serving MCP at coap://${host}:${port}/mcp`);
  return coap({ address, port: coapPort, onListening });
}
