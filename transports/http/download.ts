// One GET, on a connection of its own.
import TCP from "embedded:io/socket/tcp";
import resolve from "embedded:x-mcp-xs/resolve";
import Timer from "timer";
import { encodeText } from "../../src/engine";
import { describe } from "../../src/errors";
import type { Limits } from "../../src/limits";
import { ResponseReader } from "./response-reader";

export interface Origin {
  readonly host: string;
  readonly port: number;
}

/** Gets an error, or else the body of a response with a status of 2xx. It is called once, and never at once. */
type Done = (error: Error | undefined, body: ArrayBuffer, byteLength: number) => void;

const HOST_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789-.";
const MAX_PATH_BYTES = 1024;

export function parseOrigin(text: string): Origin {
  const [scheme, empty, authority = "", path = "", more] = `${text}`.trim().toLowerCase().split("/");
  const [host, written = "80", extra] = authority.split(":");
  const port = Number(written);
  const isHost = host !== "" && [...host].every((character) => HOST_CHARACTERS.includes(character));
  if (
    scheme === "http:" &&
    !empty &&
    !path &&
    more === undefined &&
    !extra &&
    isHost &&
    port > 0 &&
    port === (port & 0xffff)
  )
    return Object.freeze({ host, port });
  throw new Error('an origin must look like "http://api.example.com" or "http://192.168.1.9:8123"');
}

export class Download {
  declare private readonly reader: ResponseReader;
  declare private readonly readBytes: number;
  declare private readonly timer: Timer;
  declare private readonly host: string;
  declare private done: Done | undefined;
  declare private unsent: Uint8Array;
  declare private socket: TCP | undefined;

  /** Throws if the path could end the request's line. */
  constructor({ host, port }: Origin, path: string, limits: Limits, timeoutMs: number, done: Done) {
    const bytes = new Uint8Array(encodeText(path.slice(0, MAX_PATH_BYTES + 1)));
    let at = bytes.length;
    while (at > 0 && bytes[at - 1] > 0x20 && bytes[at - 1] < 0x7f) at--;
    if (at > 0 || path[0] !== "/" || bytes.length > MAX_PATH_BYTES) {
      throw new TypeError(`a path is "/" and up to ${MAX_PATH_BYTES} ASCII characters, without spaces. Encode it.`);
    }
    const authority = port === 80 ? host : `${host}:${port}`;
    this.unsent = new Uint8Array(encodeText(`GET ${path} HTTP/1.1\r\nHost: ${authority}\r\nConnection: close\r\n\r\n`));
    this.reader = new ResponseReader(limits);
    this.readBytes = limits.readBytes;
    this.host = host;
    this.done = done;
    this.timer = Timer.set(() => this.fail(`there was no answer within ${timeoutMs} ms`), timeoutMs);
    resolve(host, (address) => this.attempt(() => this.connect(address, port)));
  }

  fail(reason: string): void {
    this.end(new Error(`The request to ${this.host} failed: ${reason}`));
  }

  /** An exception from a socket's callback would abort the machine. */
  private attempt(step: () => void): void {
    try {
      if (this.done) step();
    } catch (thrown) {
      this.fail(describe(thrown));
    }
  }

  private connect(address: string | undefined, port: number): void {
    if (address === undefined) throw new Error("its name was not found");
    this.socket = new TCP({
      address,
      port,
      onWritable: (count: number) => this.attempt(() => this.send(count)),
      onReadable: (count: number) => this.attempt(() => this.receive(count)),
      onError: () => this.attempt(() => this.closed()),
    });
  }

  private send(room: number): void {
    const piece = this.unsent.subarray(0, room);
    this.unsent = this.unsent.subarray(piece.length);
    if (piece.length > 0) this.socket!.write(piece as unknown as ArrayBuffer);
  }

  private receive(count: number): void {
    const { reader } = this;
    for (let size; count > 0 && !reader.done; count -= size) {
      size = Math.min(count, this.readBytes);
      reader.read(this.socket!.read(size) as ArrayBuffer);
      if (reader.status! > 299) throw new Error(`its status is ${reader.status}`);
    }
    if (reader.done) this.end(undefined);
  }

  private closed(): void {
    if (this.reader.endsAtClose) return this.end(undefined);
    throw new Error(this.unsent.length > 0 ? "it cannot be reached" : "the connection ended too soon");
  }

  private end(error: Error | undefined): void {
    const { done, reader } = this;
    if (done === undefined) return;
    this.done = undefined;
    Timer.clear(this.timer);
    this.socket?.close();
    done(error, reader.body?.bytes.buffer as ArrayBuffer, reader.body?.length ?? 0);
  }
}
