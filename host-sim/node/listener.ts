import net from "node:net";
import { getSystemErrorName } from "node:util";
import { TCP } from "./tcp";

interface Options {
  address?: string;
  port?: number;
  target?: unknown;
  onReadable?(waiting: number): void;
}

interface Handle {
  getsockname(result: { port?: number }): number;
  close(): void;
}

interface NetInternals {
  _createServerHandle(address: string, port: number, family: number): Handle | number;
}

const REASONS: Record<string, string> = {
  EADDRINUSE: "the port is in use. Choose another with --port.",
  EACCES: "the port needs privileges. Choose another with --port.",
  EADDRNOTAVAIL: "this machine has no such address. Choose another with --host.",
};

/** Past this many that the app has not taken, Node drops new connections. The kernel's usual backlog. */
const MAX_WAITING = 4096;

/** A Listener knows its port, or throws, as soon as it is made. Only this entry of Node's binds without a callback. */
function bind(address: string, port: number): { handle: Handle; port: number } {
  const family = net.isIP(address);
  if (!family) throw new Error("invalid address");
  if (!(port >= 0 && port <= 65535)) throw new RangeError("invalid port");
  const handle = (net as unknown as NetInternals)._createServerHandle(address, port, family);
  const bound = { port };
  const error = typeof handle === "number" ? handle : handle.getsockname(bound);
  if (typeof handle !== "number") {
    if (error === 0) return { handle, port: bound.port };
    handle.close();
  }
  const code = getSystemErrorName(error);
  throw new Error(`cannot listen on ${address} port ${port}: ${REASONS[code] ?? code}`);
}

/** embedded:io/socket/listener. A connection is not read until the app takes it. */
export class Listener {
  declare target?: unknown;
  readonly port: number;
  readonly #server: net.Server;
  readonly #waiting: net.Socket[] = [];

  constructor({ address = "0.0.0.0", port = 0, target, onReadable }: Options) {
    const bound = bind(address, port);
    this.port = bound.port;
    if (target !== undefined) this.target = target;
    this.#server = net.createServer({ pauseOnConnect: true, allowHalfOpen: true }, (socket) => {
      if (this.#waiting.length === MAX_WAITING) return void socket.destroy();
      this.#waiting.push(socket);
      onReadable?.call(this, this.#waiting.length);
    });
    this.#server.listen(bound.handle, MAX_WAITING);
  }

  read(): TCP | undefined {
    const accepted = this.#waiting.shift();
    return accepted && new TCP({ accepted });
  }

  close(): void {
    if (this.#server.listening) this.#server.close();
    for (const socket of this.#waiting.splice(0)) socket.destroy();
  }
}
