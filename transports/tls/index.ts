import TCP from "embedded:io/socket/tcp";
import TLS from "embedded:io/socket/tcp/tls";
import Timer from "timer";
import { describe } from "../../src/errors";
import type { ByteStream } from "../stream-channel";
import type { Dial, SocketOptions } from "../outbound";

export interface TlsOptions {
  /** The bytes, in DER, of the authority that signed the peer's certificate. The default is the platform's list. */
  readonly certificate?: readonly number[];
}

/** The SDK's TLS socket, made to keep a TCP socket's promises. */
class SecureStream implements ByteStream {
  declare private readonly options: SocketOptions;
  declare private readonly socket: ByteStream;
  /** The SDK leaves room for the overhead of one record, so the writes of one turn are sent as one. */
  declare private pending: Uint8Array[];
  declare private pendingBytes: number;
  declare private timer: Timer | undefined;

  constructor(options: SocketOptions, secure: object) {
    this.options = options;
    this.pending = [];
    this.pendingBytes = 0;
    // The SDK throws a failed handshake out of the socket's callbacks, which would reboot the board.
    const guarded = (callback: (count: number) => void) => (count: number) => this.guard(() => callback(count));
    function io(inner: SocketOptions): TCP {
      const { address, port, nodelay, onReadable, onWritable } = inner;
      const onError = (): void => inner.onError();
      return new TCP({
        address,
        port,
        nodelay,
        onReadable: guarded(onReadable),
        onWritable: guarded(onWritable),
        onError,
      });
    }
    const onWritable = (count: number): void => options.onWritable.call(this, Math.max(0, count - this.pendingBytes));
    const callbacks = { onWritable, onReadable: options.onReadable.bind(this), onError: options.onError.bind(this) };
    this.socket = new TLS({ ...options, ...callbacks, TCP: { io }, secure });
  }

  read(count: number): unknown {
    return this.socket.read(count);
  }

  write(bytes: ArrayBuffer | Uint8Array): void {
    this.pending.push(new Uint8Array(bytes));
    this.pendingBytes += bytes.byteLength;
    this.timer ??= Timer.set(() => this.guard(() => this.flush()), 0);
  }

  close(): void {
    try {
      if (this.pendingBytes > 0) this.flush();
    } catch {
      // The connection had already failed.
    }
    this.socket.close();
  }

  private flush(): void {
    const record = new Uint8Array(this.pendingBytes);
    this.pending.splice(0).reduce((at, bytes) => (record.set(bytes, at), at + bytes.length), 0);
    Timer.clear(this.timer);
    this.timer = undefined;
    this.pendingBytes = 0;
    this.socket.write(record);
  }

  private guard(step: () => void): void {
    try {
      step();
    } catch (thrown) {
      this.options.onError.call(this, `TLS failed: ${describe(thrown)}`);
    }
  }
}

/**
 * Lets a transport reach an `mqtts://` or `https://` peer, whose certificate must be valid for its host name.
 *
 * @example mqtt({ url: "mqtts://broker.example.com", tls: tls() });
 */
export function tls({ certificate }: TlsOptions = {}): Dial {
  return (options) =>
    new SecureStream(options, { verify: true, certificate: certificate && Uint8Array.from(certificate) });
}
