// A board's resolver on Node.
import { lookup } from "node:dns";

export default function resolve(host: string, callback: (address: string | undefined) => void): void {
  // A board asks for IPv4 addresses.
  lookup(host, { verbatim: false }, (error, address) => callback(error ? undefined : address));
}
