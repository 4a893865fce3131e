import StandardIO from "mcp-xs/standard-io";
import type { Channel } from "../../src/channel";
import type { Server } from "../../src/server";
import type { Transport } from "../../src/transport";
import { LineChannel } from "./line-channel";

class StdioTransport implements Transport {
  declare private channel: LineChannel | undefined;
  declare private closing: boolean | undefined;

  open(server: Server): void {
    const channel = (this.channel = new LineChannel(server, this));
    const proceed = (): void => server.pollIn(this.poll());
    channel.stream = new StandardIO({
      onReadable(count) {
        channel.readable = count;
        proceed();
      },
      onWritable(count) {
        channel.onWritable(count);
        proceed();
      },
      onEnd() {
        channel.inputEnded = true;
        proceed();
      },
    });
  }

  poll(): number {
    const channel = this.channel;
    if (channel === undefined) return Infinity;
    if (this.closing) {
      this.close();
      return Infinity;
    }
    const { server } = channel;
    const wait = channel.advance();
    if (!channel.inputEnded || !channel.drained) return wait;
    // The end of a call frees memory, which brings the next poll.
    if (channel.owed.length) server.starved = true;
    else if (server.transports.length === 1) server.close();
    else this.close();
    return Infinity;
  }

  send(channel: Channel, text: string, more: boolean): boolean {
    return (channel as LineChannel).sendLine(text, more);
  }

  close(): void {
    this.closing = true;
    if (!this.channel?.flushed) return;
    this.channel.close();
    this.channel = undefined;
  }
}

/**
 * One message a line on standard input and output. At the end of input it answers the calls in progress, then
 * closes the server.
 *
 * @example serve(app, { transports: [stdio()] });
 */
export function stdio(): Transport {
  return new StdioTransport();
}
