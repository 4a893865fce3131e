// One session with a Zenoh router on a socket of Node's. The protocol is the device's own code.
import { randomBytes } from "node:crypto";
import { connect, type Socket } from "node:net";
import type { Endpoint } from "../../transports/zenoh/address";
import { ENVELOPE_BYTES } from "../../transports/zenoh/fragments";
import type { Reader } from "../../transports/zenoh/reader";
import { BEATS_IN_LEASE, Session, type SessionOwner } from "../../transports/zenoh/session";
import { DECLARE, KEY, MOST_BATCH_BYTES } from "../../transports/zenoh/wire";

const LEASE_MS = 10_000;
const CONNECT_MS = 5000;
/** Of all the keys that the router has declared. */
const MAX_KEY_CHARS = 4 << 20;

export interface ConnectionEvents {
  onOpen(): void;
  /** `key` is whole, or empty if the message has none. */
  onMessage(message: Reader, key: string): void;
  onEnd(reason: string): void;
}

export class ZenohConnection implements SessionOwner {
  readonly session: Session = new Session(this, MOST_BATCH_BYTES, LEASE_MS);
  private readonly socket: Socket;
  private readonly keys = new Map<number, string>();
  private keyChars = 0;
  private beat?: NodeJS.Timeout;
  private silence: NodeJS.Timeout;

  constructor(
    endpoint: Endpoint,
    private readonly maxMessageBytes: number,
    private readonly events: ConnectionEvents,
  ) {
    let reason = "the connection to the router was lost";
    this.silence = this.endAfter(CONNECT_MS);
    this.socket = connect({ ...endpoint, noDelay: true }, () => this.session.greet(randomBytes(16)))
      .on("data", (bytes) => this.read(bytes))
      .on("error", (error: NodeJS.ErrnoException) => (reason = error.message || error.code || reason))
      .on("close", () => {
        clearTimeout(this.silence);
        clearInterval(this.beat);
        events.onEnd(reason);
      });
  }

  get isOpen(): boolean {
    return this.beat !== undefined && this.socket.writable;
  }

  write(bytes: Uint8Array, size: number): void {
    this.socket.write(bytes.subarray(0, size));
  }

  onOpen(): void {
    clearTimeout(this.silence);
    this.silence = this.endAfter(Math.min(this.session.routerLeaseMs!, 1 << 30));
    this.beat = setInterval(() => this.session.keepAlive(), LEASE_MS / BEATS_IN_LEASE);
    this.events.onOpen();
  }

  admits(size: number): boolean {
    // The smallest fragments take three times their size, and empty ones must count too.
    const most = this.maxMessageBytes + ENVELOPE_BYTES;
    return size <= most && this.session.heldBytes <= (most + MOST_BATCH_BYTES) * 4;
  }

  close(): void {
    if (!this.isOpen) return void this.socket.destroy();
    this.session.close();
    this.socket.destroySoon();
  }

  private endAfter(ms: number): NodeJS.Timeout {
    return setTimeout(() => this.socket.destroy(new Error("the router does not answer")), ms);
  }

  private read(bytes: Buffer): void {
    this.silence.refresh();
    // A Buffer's `slice` does not copy.
    this.session.take(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length));
    try {
      for (let message; (message = this.session.next());) if (!message.unknown) this.route(message);
    } catch (error) {
      this.socket.destroy(new Error(`the router cannot be used: ${(error as Error).message}`));
    }
  }

  private route(message: Reader): void {
    const { kind, body, id, scope, suffix, bytes } = message;
    const key = (this.keys.get(-scope) ?? "") + (suffix ? Buffer.from(bytes.subarray(...suffix)).toString() : "");
    if (kind !== DECLARE || body > KEY + 1) return this.events.onMessage(message, key);
    this.keyChars -= this.keys.has(id) ? this.keys.get(id)!.length + 1 : 0;
    this.keys.delete(id);
    if (body !== KEY) return;
    this.keys.set(id, key);
    if ((this.keyChars += key.length + 1) > MAX_KEY_CHARS) throw new Error("it declares too many keys");
  }
}
