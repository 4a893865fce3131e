import TCP from "embedded:io/socket/tcp";
import resolve from "embedded:x-mcp-xs/resolve";
import type { Dial } from "../outbound";
import type { Wire } from "./wire";

/** Connects a wire to a host. What is written meanwhile waits. */
export function dial(wire: Wire, host: string, port: number, secure: Dial | undefined): void {
  resolve(host, (address) => {
    if (wire.closed) return;
    if (address === undefined) return wire.lost(`the name ${host} was not found`);
    wire.takeSocket();
    wire.attach((callbacks) => {
      const options = { host, address, port, nodelay: true, ...callbacks };
      return secure?.(options) ?? new TCP(options);
    });
  });
}
