// The program of tls.sdk.ts: the test client with TLS, or a device that is served through a broker.
import app from "app";
import { serve } from "mcp-xs";
import { mqtt } from "mcp-xs/mqtt";
import { tls } from "mcp-xs/mqtt-tls";
import { drive } from "../fixtures/host/client";

/** `certificate` is in base64. With `host`, the server on loopback goes by a name that needs no DNS. */
function dialFor(certificate: string | undefined, host: string | undefined) {
  const dial = tls({ certificate: certificate === undefined ? undefined : Uint8Array.fromBase64(certificate) });
  return host ? (options: any) => dial({ ...options, host }) : dial;
}

export default function main({ heapBytes, url, certificate, host }: any) {
  if (url === undefined) return drive({ heapBytes }, (options: any) => dialFor(options.certificate, host));
  const onOnline = () => console.log("online");
  serve(app, { transports: [mqtt({ url, tls: dialFor(certificate, host), trustBrokerAccessRules: true, onOnline })] });
}
