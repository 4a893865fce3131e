// Whether a certificate is for a host (RFC 9525).
import { decodeAscii } from "../../src/engine";
import type { Certificate } from "./certificate";
import { Der } from "./der";

const DNS_NAME = 0x82;
const IP_ADDRESS = 0x87;

export function isForHost({ names }: Certificate, host: string): boolean {
  const wanted = (host.endsWith(".") ? host.slice(0, -1) : host).toLowerCase();
  // No top-level domain is a number.
  const isAddress = Number(wanted.slice(wanted.lastIndexOf(".") + 1)) >= 0;
  for (const list = names && new Der(names); list?.tag !== undefined;) {
    const { tag } = list;
    const name = list.take();
    if (isAddress && tag === IP_ADDRESS && name.length === 4 && name.join(".") === wanted) return true;
    if (!isAddress && tag === DNS_NAME && name.length < 256 && covers(name, wanted)) return true;
  }
  return false;
}

/** A wildcard stands for the whole of the first label, and needs two more after it. */
function covers(name: Uint8Array, host: string): boolean {
  const pattern = decodeAscii(name.slice().buffer, 0, name.length)?.toLowerCase();
  if (pattern === host) return true;
  const dot = host.indexOf(".");
  return dot > 0 && host.includes(".", dot + 1) && pattern === `*${host.slice(dot)}`;
}
