import type { Dial } from "../outbound";
import { SecureStream } from "./secure-stream";

export interface TlsOptions {
  /** The bytes, in DER, of the one authority to trust. The default is the platform's list. */
  readonly certificate?: readonly number[];
}

/**
 * Lets a transport reach an `mqtts://` or `https://` peer, whose certificate must be valid for its host name.
 *
 * @example mqtt({ url: "mqtts://broker.example.com", tls: tls() });
 */
export function tls({ certificate }: TlsOptions = {}): Dial {
  return (options) => new SecureStream(options, certificate);
}
