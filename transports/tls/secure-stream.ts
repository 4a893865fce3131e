import TLS from "embedded:io/socket/tcp/tls";
import Timer from "timer";
import { joinBytes } from "../../src/engine";
import { describe } from "../../src/errors";
import type { SocketOptions } from "../outbound";
import type { ByteStream } from "../stream-channel";
import { FRAGMENT_BYTES, Gate, type GateOwner, RECORD_OVERHEAD_BYTES, UNKNOWN_SDK } from "./gate";

/** The SDK's TLS socket behind a gate, made to keep a TCP socket's promises. */
export class SecureStream implements ByteStream, GateOwner {
  declare isOpen: boolean;
  declare private readonly options: SocketOptions;
  declare private readonly socket: ByteStream;
  declare private gate: Gate;
  /** Set once it has failed or been closed. */
  declare private isOver: boolean;
  declare private unread: number;
  /** The writes of one turn, which are sent as one record. */
  declare private pending: Uint8Array | undefined;
  declare private timer: Timer | undefined;

  constructor(options: SocketOptions, authority: Uint8Array | undefined) {
    this.options = options;
    this.isOpen = this.isOver = false;
    this.unread = 0;
    const makeGate = (sdk: SocketOptions): Gate => (this.gate = new Gate(this, sdk, authority));
    function io(sdk: SocketOptions): Gate {
      return makeGate(sdk);
    }
    this.socket = new TLS({
      ...options,
      TCP: { io },
      // The gate verifies. A resumed session would have no certificate for it to see.
      secure: { verify: false, cache: false, tls_max_fragment_length: FRAGMENT_BYTES },
      onReadable: (count: number) => options.onReadable.call(this, (this.unread = count)),
      onWritable: () => this.onHandshake(),
      onError: () => this.onEnd(),
    });
    if (this.gate) return;
    this.socket.close();
    throw new Error(`TLS failed: ${UNKNOWN_SDK}`);
  }

  get wantsMore(): boolean {
    return this.unread === 0 && !this.isOver;
  }

  read(count: number): unknown {
    const bytes = this.socket.read(count);
    this.unread -= count;
    if (this.unread === 0) this.resumeSoon();
    return bytes;
  }

  write(bytes: ArrayBuffer | Uint8Array): void {
    if (bytes.byteLength > this.room) throw new Error("would block");
    this.pending = joinBytes(
      this.pending ?? new Uint8Array(0),
      bytes instanceof Uint8Array ? bytes : new Uint8Array(bytes),
    );
    this.resumeSoon();
  }

  close(): void {
    try {
      if (!this.isOver) this.flush();
    } catch {
      // The connection had already failed.
    }
    this.isOver = true;
    Timer.clear(this.timer);
    this.timer = undefined;
    this.socket.close();
  }

  /** The SDK throws a failure out of the socket's callbacks, which would reboot the board. */
  guard(step: () => void): void {
    try {
      if (!this.isOver) step();
    } catch (thrown) {
      this.onEnd(`TLS failed: ${describe(thrown)}`);
    }
  }

  announceRoom(): void {
    this.options.onWritable.call(this, this.room);
  }

  onEnd(reason?: string): void {
    if (this.isOver) return;
    this.isOver = true;
    this.options.onError.call(this, reason);
  }

  private get room(): number {
    const record = this.isOpen ? Math.min(this.gate.room - RECORD_OVERHEAD_BYTES, FRAGMENT_BYTES) : 0;
    return Math.max(0, record - (this.pending?.length ?? 0));
  }

  private onHandshake(): void {
    if (!this.gate.isSecure) throw new Error("the handshake ended before the server was verified");
    this.isOpen = true;
    this.announceRoom();
  }

  private resumeSoon(): void {
    if (!this.isOver) this.timer ??= Timer.set(() => this.guard(() => this.resume()), 0);
  }

  private resume(): void {
    this.timer = undefined;
    // Each record takes some of the room that was announced.
    if (this.flush()) this.announceRoom();
    this.gate.advance();
  }

  private flush(): boolean {
    const { pending } = this;
    this.pending = undefined;
    if (pending) this.socket.write(pending);
    return pending !== undefined;
  }
}
