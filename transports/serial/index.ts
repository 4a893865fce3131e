import type { Channel } from "../../src/channel";
import type { Server } from "../../src/server";
import type { Transport } from "../../src/transport";
import type { ByteStream } from "../stream-channel";
import { SerialChannel } from "./channel";
import { ConsolePort, type PortCallbacks } from "./console-port";

export interface SerialOptions {
  /** The default is 115200. USB has no baud rate. */
  readonly baud?: number;
  /** An ECMA-419 serial port to use in place of the console: its class as `io`, and the options for that class. */
  readonly uart?: { readonly io: new (options: never) => ByteStream; readonly [option: string]: unknown };
}

type PortClass = new (options: PortCallbacks & { baud: number }) => ByteStream;

class SerialTransport implements Transport {
  /** Tells `startBoard` that this needs neither the network nor a token. */
  readonly wired = true;
  declare private readonly options: SerialOptions;
  declare private channel: SerialChannel | undefined;

  constructor(options: SerialOptions) {
    this.options = options;
  }

  open(server: Server): void {
    const { baud = 115200, uart } = this.options;
    const Port = (uart?.io ?? ConsolePort) as PortClass;
    const channel = new SerialChannel(server, this);
    channel.stream = new Port({
      baud,
      ...uart,
      onReadable(count) {
        channel.readable = count;
        server.pollIn(channel.advance());
      },
      onWritable(count) {
        channel.onWritable(count);
        server.pollIn(channel.advance());
      },
    });
    this.channel = channel;
  }

  poll(): number {
    return this.channel?.advance() ?? Infinity;
  }

  send(channel: Channel, text: string, more: boolean): boolean {
    return (channel as SerialChannel).sendLine(text, more);
  }

  close(): void {
    this.channel?.close();
    this.channel = undefined;
  }
}

/**
 * One message a line on the board's console (UART 0 and the chip's own USB), or on another serial port. Whoever holds
 * the cable is served, without a token.
 *
 * @example startBoard(app, { transports: [serial()] });
 * @example serial({ baud: 9600, uart: { io: Serial, port: 1, receive: 4, transmit: 5 } });
 */
export function serial(options: SerialOptions = {}): Transport {
  return new SerialTransport(options);
}
