// The program of tls.sdk.ts: the test client with TLS, or a device that is served through a broker.
import app from "app";
import { serve } from "mcp-xs";
import { mqtt } from "mcp-xs/mqtt";
import { tls } from "mcp-xs/mqtt-tls";
import { drive } from "../fixtures/host/client";

export default function main({ heapBytes, url, certificate }: any) {
  if (url === undefined) return drive({ heapBytes }, tls);
  const onOnline = () => console.log("online");
  serve(app, { transports: [mqtt({ url, tls: tls({ certificate }), trustBrokerAccessRules: true, onOnline })] });
}
