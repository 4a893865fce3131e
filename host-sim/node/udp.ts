import { createSocket, type Socket } from "node:dgram";
import { isIPv4 } from "node:net";

interface Options {
  address?: string;
  port?: number;
  timeToLive?: number;
  target?: unknown;
  onReadable?(datagrams: number): void;
}

type Datagram = ArrayBuffer & { address: string; port: number };

/** One Ethernet frame, since the ESP32's lwIP does not put fragments together. */
const DATAGRAM_BYTES = 1472;
const MAX_DATAGRAMS = 256;
const MDNS_PORT = 5353;

function checked(address: string): string {
  if (!isIPv4(address)) throw new RangeError("invalid IP address");
  return address;
}

/**
 * embedded:io/socket/udp, after the SDK's lwIP one: IPv4, and a queue of whole datagrams.
 * Unlike a board's it heeds `address`, and then tells where it is bound.
 */
export class UDP {
  declare target?: unknown;
  declare address?: string;
  declare port?: number;
  #socket: Socket | undefined;
  readonly #queue: Datagram[] = [];

  constructor({ address, port = 0, timeToLive = 64, target, onReadable }: Options) {
    if (!(port >= 0 && port <= 65535)) throw new RangeError("invalid port");
    if (!(timeToLive > 0 && timeToLive <= 255)) throw new RangeError("invalid timeToLive");
    if (target !== undefined) this.target = target;
    const socket = createSocket({
      type: "udp4",
      // A desktop has other users of the mDNS port.
      reuseAddr: port === MDNS_PORT,
      // With a lookup that answers at once, Node binds at once, as a board does.
      lookup: (address, _, callback) => callback(null, address, 4),
    });
    let bound = false;
    socket.on("error", () => {}).bind({ port, address: address ?? "0.0.0.0", exclusive: true }, () => (bound = true));
    if (!bound) {
      socket.close();
      throw new Error(`bind failed: UDP port ${port} is in use or not allowed`);
    }
    if (address !== undefined) ({ address: this.address, port: this.port } = socket.address());
    socket.setTTL(timeToLive);
    socket.setMulticastTTL(255);
    this.#socket = socket.on("message", (bytes, { address, port }) => {
      if (bytes.length > DATAGRAM_BYTES || this.#queue.length === MAX_DATAGRAMS) return;
      this.#queue.push(Object.assign(new Uint8Array(bytes).buffer, { address, port }));
      onReadable?.call(this, this.#queue.length);
    });
  }

  get #open(): Socket {
    if (this.#socket === undefined) throw new Error("the socket is closed");
    return this.#socket;
  }

  read(): Datagram | undefined {
    return this.#open && this.#queue.shift();
  }

  write(bytes: ArrayBuffer | ArrayBufferView, address: string, port: number): void {
    const view = ArrayBuffer.isView(bytes) ? bytes : new Uint8Array(bytes);
    // A copy, because the caller may reuse its buffer at once.
    this.#open.send(new Uint8Array(view.buffer, view.byteOffset, view.byteLength).slice(), port, checked(address));
  }

  add(group: string): void {
    this.#setMembership("addMembership", checked(group));
  }

  remove(group: string): void {
    this.#setMembership("dropMembership", checked(group));
  }

  close(): void {
    this.#socket?.close();
    this.#socket = undefined;
  }

  #setMembership(change: "addMembership" | "dropMembership", group: string): void {
    const socket = this.#open;
    try {
      socket[change](group);
    } catch {
      // As on a board, a failure to join or leave is not told.
    }
  }
}
