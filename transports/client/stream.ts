// mcp-xs/client-stream: one message a line, as on stdio, over any stream of bytes.
import { Share } from "../../src/client/budget";
import { badReply } from "../../src/client/errors";
import type { ClientTransport, Outgoing, Receiver } from "../../src/client/transport";
import { tooLarge } from "../../src/errors";
import { LineReader, remainsOf } from "../stdio/line-reader";
import type { ByteStream } from "../stream-channel";
import { Wire, type StreamCallbacks } from "./wire";

export type { StreamCallbacks } from "./wire";

export interface StreamOptions {
  /** Opens the stream with these callbacks. It is called at the first call, and again after the stream has ended. */
  open(callbacks: StreamCallbacks): ByteStream;
  /** How long a server may take to answer `server/discover` before it counts as an older one. The default is 3000. */
  readonly probeMs?: number;
}

const LF = 0x0a;

class LineWire extends Wire {
  declare private readonly reader: LineReader;
  declare private readonly share: Share;

  constructor(receiver: Receiver) {
    super(receiver);
    this.reader = new LineReader(receiver.limits.maxBodyBytes);
    this.share = new Share(receiver);
  }

  override close(): void {
    this.share.count(0);
    super.close();
  }

  protected onBytes(buffer: ArrayBuffer): void {
    const { reader, receiver } = this;
    for (let at = 0; at < buffer.byteLength && !this.closed;) {
      at = reader.read(buffer, at);
      this.share.hold(reader.heldBytes);
      const { line } = reader;
      reader.line = undefined;
      if (line?.tail) receiver.refuse(badReply(tooLarge(receiver.limits.maxBodyBytes)), remainsOf(line, line.tail));
      else if (line) receiver.receive(line);
    }
  }

  protected onEnd(error: Error): void {
    this.receiver.lose(error);
  }
}

class StreamTransport implements ClientTransport {
  declare private readonly options: StreamOptions;
  declare private receiver: Receiver;
  declare private wire: LineWire | undefined;

  constructor(options: StreamOptions) {
    this.options = options;
  }

  get probeMs(): number {
    return this.options.probeMs ?? 3000;
  }

  open(receiver: Receiver): void {
    if (this.receiver) throw new Error("A transport serves one client");
    this.receiver = receiver;
  }

  send(message: Outgoing): void {
    const { body } = message;
    if (this.wire?.closed !== false) {
      this.wire = new LineWire(this.receiver);
      this.wire.attach((callbacks) => this.options.open(callbacks));
    }
    if (body) {
      const line = new Uint8Array(body.byteLength + 1);
      line.set(new Uint8Array(body));
      line[body.byteLength] = LF;
      this.wire.write(line);
    }
    message.accept();
  }

  close(): void {
    this.wire?.close();
  }
}

/**
 * Reaches a server that has a stream to itself: a serial port, a socket, or the pipes of a process.
 *
 * @example stream({ open: (callbacks) => new TCP({ address: "192.168.1.9", port: 7000, ...callbacks }) });
 */
export function stream(options: StreamOptions): ClientTransport {
  return new StreamTransport(options);
}
