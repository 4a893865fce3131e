import type { Transport } from "../../src/transport";
import { ZenohTransport, type ZenohOptions } from "./transport";

export type { ZenohOptions };

/**
 * Serves as a queryable through a Zenoh router, and keeps reconnecting to it.
 *
 * @example serve(app, { transports: [zenoh({ endpoint: "tcp/router.local:7447" })], token });
 */
export function zenoh(options: ZenohOptions): Transport {
  return new ZenohTransport(options);
}
