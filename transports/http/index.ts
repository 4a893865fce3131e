import type { Transport } from "../../src/transport";
import { HttpTransport, type HttpOptions } from "./transport";

export type { HttpOptions };

/**
 * Streamable HTTP, at /mcp and at /.
 *
 * @example serve(app, { transports: [http({ port: 80 })], token });
 */
export function http(options: HttpOptions = {}): Transport {
  return new HttpTransport(options);
}
