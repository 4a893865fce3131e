import { ownServer } from "../../src/client/budget";
import { badReply, unreachable } from "../../src/client/errors";
import type { Receiver } from "../../src/client/transport";
import { describe } from "../../src/errors";
import type { Server } from "../../src/server";
import type { ByteStream } from "../stream-channel";

/** The callbacks of an ECMA-419 socket or serial port, and of standard I/O. */
export interface StreamCallbacks {
  onReadable(count: number): void;
  onWritable(count: number): void;
  onError(reason?: string): void;
}

/** What a buffer that waits takes beyond its bytes. */
const UNSENT_BYTES = 160;

/** A stream of bytes to a server. It keeps within what the stream announces, and lets no exception into a callback. */
export abstract class Wire {
  declare protected readonly receiver: Receiver;
  declare closed: boolean;
  declare private stream: ByteStream | undefined;
  /** Negative until the stream has first had room. */
  declare private writable: number;
  declare private unsent: Uint8Array[] | undefined;
  /** The device's server, while that keeps one of its sockets for this. */
  declare private lender: Server | undefined;

  constructor(receiver: Receiver) {
    this.receiver = receiver;
    this.closed = false;
    this.writable = -1;
  }

  /** What it throws ends the stream. */
  protected abstract onBytes(buffer: ArrayBuffer): void;
  /** Called once, unless `close` came first. `orderly` if the other end closed a stream that had been open. */
  protected abstract onEnd(error: Error, orderly: boolean): void;

  get flushed(): boolean {
    return this.unsent === undefined;
  }

  /** For a stream that is a socket, of which a board has few. */
  takeSocket(): void {
    const server = ownServer();
    if (server === undefined) return;
    (this.lender = server).ownSockets = (server.ownSockets ?? 0) + 1;
    // If that was the last, an idle connection has to make room.
    server.pollIn(0);
  }

  attach(open: (callbacks: StreamCallbacks) => ByteStream): void {
    try {
      this.stream = open({
        onReadable: (count) => this.read(count),
        onWritable: (count) => ((this.writable = count), this.flush()),
        onError: (reason) => this.lost(typeof reason === "string" ? reason : undefined),
      });
      this.flush();
    } catch (thrown) {
      this.lost(describe(thrown));
    }
  }

  write(bytes: ArrayBuffer | Uint8Array): void {
    if (this.closed) return;
    const waiting = this.unsent?.reduce((sum, { length }) => sum + UNSENT_BYTES + length, 0) ?? 0;
    if (waiting > this.receiver.limits.maxBodyBytes * 2) return this.lost("it does not read what it is sent");
    (this.unsent ??= []).push(bytes instanceof Uint8Array ? bytes : new Uint8Array(bytes));
    return this.flush();
  }

  close(): void {
    const { stream } = this;
    if (this.lender && !this.closed) this.lender.ownSockets!--;
    this.closed = true;
    this.stream = this.unsent = undefined;
    try {
      stream?.close();
    } catch {
      // It had failed already.
    }
  }

  /** Closes it, and tells the owner why. */
  end(error: Error, orderly = false): void {
    if (this.closed) return;
    this.close();
    return this.onEnd(error, orderly);
  }

  lost(reason?: string): void {
    const wasOpen = this.writable >= 0;
    const error = unreachable(reason ?? (wasOpen ? "the connection ended" : "it cannot be reached"));
    return this.end(error, wasOpen && reason === undefined);
  }

  private read(count: number): void {
    try {
      for (let size; count > 0 && this.stream; count -= size) {
        size = Math.min(count, this.receiver.limits.readBytes);
        this.onBytes(this.stream.read(size) as ArrayBuffer);
      }
    } catch (thrown) {
      this.end(badReply(thrown));
    }
  }

  private flush(): void {
    while (this.stream && this.unsent && this.writable > 0) {
      const bytes = this.unsent[0];
      const count = Math.min(bytes.length, this.writable);
      this.writable -= count;
      if (count < bytes.length) this.unsent[0] = bytes.subarray(count);
      else this.unsent = this.unsent.length > 1 ? this.unsent.slice(1) : undefined;
      try {
        this.stream.write(bytes.subarray(0, count));
      } catch {
        this.lost("the connection ended");
      }
    }
  }
}
