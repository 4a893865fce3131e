import { connect, isIP, type Socket } from "node:net";
import { Stream } from "./stream";

interface Options {
  from?: TCP;
  address?: string;
  port?: number;
  nodelay?: boolean;
  format?: string;
  target?: unknown;
  onReadable?(bytes: number): void;
  onWritable?(bytes: number): void;
  onError?(): void;
  /** For Listener alone. */
  accepted?: Socket;
}

interface Connection {
  socket: Socket;
  stream: Stream;
  address: string | undefined;
  port: number | undefined;
}

/** How long a closed socket may take to hand over its last bytes. */
const LINGER_MS = 20_000;

function open({ accepted, address = "", port = 0 }: Options): Connection {
  if (!accepted && !isIP(address)) throw new Error("invalid address");
  const socket = accepted ?? connect({ host: address, port, allowHalfOpen: true });
  const stream = new Stream(socket, socket, false);
  if (!accepted) return { socket: socket.once("connect", () => stream.announceRoom()), stream, address, port };
  socket.resume();
  return { socket, stream, address: socket.remoteAddress?.replace(/^::ffff:(?=\d+\.)/, ""), port: socket.remotePort };
}

/** embedded:io/socket/tcp, behaving as it does on lwIP. */
export class TCP {
  declare target?: unknown;
  #connection: Connection | undefined;

  constructor(options: Options) {
    const { from, nodelay, onReadable, onWritable, onError } = options;
    this.format = options.format ?? "buffer";
    const { socket, stream } = (this.#connection = from ? from.#open : open(options));
    if (from) from.#connection = undefined;
    if (nodelay !== undefined) socket.setNoDelay(nodelay);
    if (options.target !== undefined) this.target = options.target;
    stream.own(this, { onReadable, onWritable, onEnd: onError });
    if (from && !socket.connecting) stream.announceRoom();
  }

  get #open(): Connection {
    if (this.#connection === undefined) throw new Error("the socket is closed");
    return this.#connection;
  }

  get remoteAddress(): string | undefined {
    return this.#open.address;
  }

  get remotePort(): number | undefined {
    return this.#open.port;
  }

  get format(): string {
    return "buffer";
  }

  set format(value: string) {
    if (value !== "buffer") throw new RangeError('the simulator has only the format "buffer"');
  }

  read(wanted?: number | ArrayBuffer | ArrayBufferView): ArrayBuffer | number | undefined {
    return this.#open.stream.read(wanted);
  }

  write(bytes: ArrayBuffer | ArrayBufferView): number {
    const { socket, stream } = this.#open;
    if (socket.connecting || stream.ended) throw new Error("not ready: the socket is not connected");
    return stream.write(bytes);
  }

  close(): void {
    if (this.#connection === undefined) return;
    const { socket, stream } = this.#connection;
    this.#connection = undefined;
    // lwIP resets a connection that is closed with bytes unread, and drops what it had yet to send.
    const reset = stream.unread > 0;
    stream.close(reset);
    if (socket.destroyed || socket.connecting) socket.destroy();
    else if (reset) socket.resetAndDestroy();
    else socket.setTimeout(LINGER_MS, () => socket.destroy()).destroySoon();
  }
}
