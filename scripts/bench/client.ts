// A kept-alive connection that sends the workload's exact bytes, each request in one write.
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { type Call, checkReply, httpRequest, type Result } from "./workload";

const REPLY_MS = 20_000;

/** The body of the response in `bytes`, or undefined while some of it is missing. */
function bodyOf(bytes: Buffer): string | undefined {
  const start = bytes.indexOf("\r\n\r\n") + 4;
  if (start < 4) return undefined;
  const length = /^content-length: (\d+)/im.exec(bytes.toString("latin1", 0, start))?.[1];
  if (length !== undefined) return bytes.length < start + Number(length) ? undefined : bytes.toString("utf8", start);
  const chunks: Buffer[] = [];
  for (let at = start, lineEnd; (lineEnd = bytes.indexOf("\r\n", at)) >= 0;) {
    const size = parseInt(bytes.toString("latin1", at, lineEnd), 16);
    at = lineEnd + size + 4;
    if (size === 0 && at <= bytes.length) return Buffer.concat(chunks).toString();
    chunks.push(bytes.subarray(lineEnd + 2, at - 2));
  }
  return undefined;
}

export class Client {
  private readonly socket: Socket;
  private readonly input: AsyncIterator<Buffer>;

  constructor(private readonly port: number) {
    this.socket = connect({ port, host: "127.0.0.1", noDelay: true });
    // The next call throws it.
    this.socket.on("error", () => {});
    this.input = this.socket[Symbol.asyncIterator]();
  }

  /** Makes one call and checks its reply. */
  async call(call: Call): Promise<Result> {
    return checkReply(call, await this.send(call));
  }

  /** The body of the reply. */
  async send(call: Call): Promise<string> {
    const deadline = setTimeout(() => this.socket.destroy(new Error(`call ${call.id} got no reply`)), REPLY_MS);
    try {
      this.socket.write(httpRequest(call, this.port));
      let received = Buffer.alloc(0);
      let body: string | undefined;
      while ((body = bodyOf(received)) === undefined) {
        const { value, done } = await this.input.next();
        if (done) throw new Error(`the server closed the connection during call ${call.id}`);
        received = Buffer.concat([received, value]);
      }
      return body;
    } finally {
      clearTimeout(deadline);
    }
  }

  /** Resolves once the server has closed its end too. */
  async close(): Promise<void> {
    const closed = once(this.socket, "close");
    this.socket.end();
    await Promise.all([this.input.next(), closed]);
  }
}
