import { Channel } from "../src/channel";
import { encodeOutput } from "../src/engine";
import type { Server } from "../src/server";
import type { Transport } from "../src/transport";

/** What an ECMA-419 socket, a serial port and standard I/O have in common. */
export interface ByteStream {
  read(count: number): unknown;
  write(bytes: ArrayBuffer | Uint8Array): unknown;
  close(): void;
}

/** What a buffer that waits takes beyond its bytes. */
const UNSENT_BYTES = 160;

/**
 * A channel on a stream of bytes. It never reads or writes more than the stream has announced, which would throw.
 * Here and in its subclasses, a last call is returned: XS then reuses the frame, which leaves handlers more stack.
 */
export abstract class StreamChannel extends Channel {
  stream!: ByteStream;
  readable = 0;
  writable = 0;
  /** Bytes that have been read, and how far they have been used. */
  protected input: ArrayBuffer | undefined;
  protected at = 0;
  /** What did not fit into the stream. */
  protected unsent: Uint8Array[] | undefined;
  /** Set when a write has failed. The owner closes the stream when it is next polled. */
  declare protected broken: boolean | undefined;

  // Here and in each subclass it is written out, because the implied one spreads its arguments, which is slow on XS.
  constructor(server: Server, transport: Transport) {
    super(server, transport);
  }

  /** Output has begun to wait for the peer. */
  protected onBlocked?(): void;

  /** Reads the next piece into `input`. With `roomy` that is all that has arrived, up to half of the longest body. */
  protected fill(roomy?: true): ArrayBuffer {
    const most = this.server.limits.readBytes;
    const readable = this.readable;
    const count = readable < most || (roomy && readable <= this.server.limits.maxBodyBytes >> 1) ? readable : most;
    this.readable = readable - count;
    this.at = 0;
    return (this.input = this.stream.read(count) as ArrayBuffer);
  }

  protected writeText(text: string): void {
    return this.write(encodeOutput(text));
  }

  write(buffer: ArrayBuffer | Uint8Array, size = buffer.byteLength): void {
    if (!this.unsent && size <= this.writable) {
      this.writable -= size;
      try {
        this.stream.write(buffer);
      } catch {
        return this.noteBroken();
      }
    } else if (!this.gone) {
      if (!this.unsent) this.onBlocked?.();
      (this.unsent ??= []).push(new Uint8Array(buffer));
      this.server.hold(UNSENT_BYTES + size);
      this.writeUnsent();
    }
  }

  /** Writes what fits of what waits, and says whether that was all. */
  protected writeUnsent(): boolean {
    while (this.unsent && this.writable > 0 && !this.broken) {
      const bytes = this.unsent[0];
      const count = Math.min(bytes.length, this.writable);
      this.writable -= count;
      if (count < bytes.length) this.unsent[0] = bytes.subarray(count);
      else {
        this.server.hold(-UNSENT_BYTES - this.unsent.shift()!.buffer.byteLength);
        if (!this.unsent.length) this.unsent = undefined;
      }
      try {
        this.stream.write(bytes.subarray(0, count));
      } catch {
        this.noteBroken();
      }
    }
    return !this.unsent;
  }

  /** Closes the stream at once. */
  protected shut(): void {
    if (this.unsent) for (const bytes of this.unsent) this.server.hold(-UNSENT_BYTES - bytes.buffer.byteLength);
    this.unsent = this.input = undefined;
    this.readable = 0;
    this.writable = -1;
    this.stream.close();
    this.hangUp();
  }

  /** A socket learns that its peer has gone before it tells us. */
  private noteBroken(): void {
    // Closing here would cancel calls and run their listeners on top of a stack that is nearly full.
    this.broken = true;
    this.writable = 0;
    this.server.pollIn(0);
  }
}
