// HTTP as bytes on a socket, for what no client library would send.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, type Socket } from "node:net";

export type Bytes = string | Uint8Array;
export type Headers = Record<string, string | undefined>;

export interface Response {
  status: number;
  headers: Record<string, string>;
  text: string;
  /** The JSON body, or the last message of an event stream. */
  json: any;
  /** Every message of the body. */
  messages: any[];
}

export const bytes = (...parts: Bytes[]) => Buffer.concat(parts.map((part) => Buffer.from(part)));

/** A request's head. Each character of it is one byte, and a header set to undefined is left out. */
export function head(headers: Headers = {}, line = "POST /mcp HTTP/1.1"): Buffer {
  const fields = Object.entries({ Host: "127.0.0.1", ...headers }).filter(([, value]) => value !== undefined);
  return Buffer.from(`${line}\r\n${fields.map(([name, value]) => `${name}: ${value}\r\n`).join("")}\r\n`, "latin1");
}

export function toBytes(message: Bytes | object): Buffer {
  return bytes(typeof message === "string" || message instanceof Uint8Array ? message : JSON.stringify(message));
}

export function post(message: Bytes | object, headers: Headers = {}, line?: string): Buffer {
  const body = toBytes(message);
  return bytes(head({ "Content-Length": `${body.length}`, ...headers }, line), body);
}

export function chunks(body: Buffer, size: number): Buffer {
  const parts: Bytes[] = [];
  for (let at = 0; at < body.length; at += size) {
    const part = body.subarray(at, at + size);
    parts.push(`${part.length.toString(16)}\r\n`, part, "\r\n");
  }
  return bytes(...parts, "0\r\n\r\n");
}

/** A TCP connection that reads only when it is asked to. */
export class Wire {
  /** The code of the error that ended it, such as ECONNRESET. */
  error: string | undefined;
  readonly socket: Socket;
  private input = Buffer.alloc(0);
  private wake = () => {};

  private constructor(port: number) {
    this.socket = connect({ port, host: "127.0.0.1", noDelay: true });
    this.socket.on("readable", () => this.wake()).on("close", () => this.wake());
    this.socket.on("error", (error: NodeJS.ErrnoException) => (this.error = error.code));
  }

  static async open(port: number): Promise<Wire> {
    const wire = new Wire(port);
    await once(wire.socket, "connect");
    return wire;
  }

  send(...parts: Bytes[]): this {
    this.socket.write(bytes(...parts));
    return this;
  }

  /** Called before each read, to make a slow reader. */
  pace = async (): Promise<unknown> => undefined;

  async response(): Promise<Response> {
    const [first, ...lines] = (await this.until("\r\n\r\n")).split("\r\n");
    const status = Number(/^HTTP\/1\.1 (\d{3}) /.exec(first)![1]);
    const headers = Object.fromEntries(
      lines.map((line) => /^([\w-]+): (.*)$/.exec(line)!).map(([, name, value]) => [name.toLowerCase(), value]),
    );
    const body = status === 100 || status === 204 ? undefined : await this.body(headers);
    const text = new TextDecoder("utf-8", { fatal: true }).decode(body);
    const streamed = headers["content-type"] === "text/event-stream";
    const texts = streamed ? [...text.matchAll(/^data: (.*)$/gm)].map(([, data]) => data) : text ? [text] : [];
    const messages = texts.map((json) => JSON.parse(json));
    return { status, headers, text, json: messages.at(-1), messages };
  }

  /** Reads up to and past a mark, and returns what stood before it. */
  async until(mark: string): Promise<string> {
    while (!this.input.includes(mark)) await this.need();
    return (await this.take(this.input.indexOf(mark) + mark.length)).toString("latin1").slice(0, -mark.length);
  }

  /** All that comes before the server closes. */
  async rest(): Promise<Buffer> {
    while (await this.more());
    return this.take(this.input.length);
  }

  close(): void {
    this.socket.destroy();
  }

  private async body(headers: Record<string, string>): Promise<Buffer> {
    if (headers["content-length"]) return this.take(Number(headers["content-length"]));
    if (headers["transfer-encoding"] !== "chunked") return this.rest();
    const parts: Buffer[] = [];
    do {
      parts.push(await this.take(Number(`0x${await this.until("\r\n")}`)));
      assert.equal(await this.until("\r\n"), "");
    } while (parts.at(-1)!.length);
    return Buffer.concat(parts);
  }

  private async take(count: number): Promise<Buffer> {
    while (this.input.length < count) await this.need();
    const taken = this.input.subarray(0, count);
    this.input = this.input.subarray(count);
    return taken;
  }

  private async need(): Promise<void> {
    if (!(await this.more())) throw new Error(`the connection ended early (${this.error ?? "closed"})`);
  }

  private async more(): Promise<boolean> {
    await this.pace();
    for (;;) {
      const piece = this.socket.read();
      if (piece) this.input = Buffer.concat([this.input, piece]);
      if (piece || this.socket.destroyed) return piece !== null;
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
  }
}

/** One request on a connection of its own. */
export async function exchange(port: number, request: Bytes): Promise<Response> {
  const wire = await Wire.open(port);
  return wire
    .send(request)
    .response()
    .finally(() => wire.close());
}

export const times = <T>(count: number, make: (at: number) => T) => Array.from({ length: count }, (_, at) => make(at));
