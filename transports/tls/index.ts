import type { Dial } from "../outbound";
import { SecureStream } from "./secure-stream";

export interface TlsOptions {
  /** The bytes, in DER, of the one authority to trust. The default is the platform's list. */
  readonly certificate?: readonly number[] | Uint8Array;
}

/**
 * Lets a transport reach an `mqtts://` or `https://` peer, whose certificate must be valid for its host name.
 *
 * @example mqtt({ url: "mqtts://broker.example.com", tls: tls() });
 */
export function tls({ certificate }: TlsOptions = {}): Dial {
  // An array takes 16 bytes for each number.
  const authority = certificate && new Uint8Array(certificate);
  return (options) => new SecureStream(options, authority);
}
