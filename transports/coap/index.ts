import type { Transport } from "../../src/transport";
import { CoapTransport, type CoapOptions } from "./transport";

export type { CoapOptions };

/**
 * CoAP on UDP, at /mcp.
 *
 * @example serve(app, { transports: [coap({ port: 5683 })], token });
 */
export function coap(options: CoapOptions = {}): Transport {
  return new CoapTransport(options);
}
