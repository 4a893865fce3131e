// One HTTP connection, with one request at a time.
import Timer from "timer";
import { unreachable } from "../../../src/client/errors";
import type { Outgoing } from "../../../src/client/transport";
import { encodeText } from "../../../src/engine";
import type { Span } from "../../../src/json/cursor";
import { ResponseReader } from "../../http/response-reader";
import { MessageBuffer } from "../message-buffer";
import { Wire } from "../wire";
import type { Agent } from "./agent";
import { EventReader } from "./event-reader";
import type { Url } from "./url";

export interface HttpRequest {
  readonly verb: "GET" | "POST" | "DELETE";
  url: Url;
  /** Whole lines, each ending in CRLF. */
  readonly headers: string;
  readonly body?: ArrayBuffer;
  /** Set if it does no harm to send it twice. */
  readonly repeatable: boolean;
  /** Gives up on a response that has been silent for so long. */
  readonly quietMs?: number;
  readonly spill?: Outgoing["spill"];
  /** Says whether the body is wanted. `head` is all of the response's head. */
  onHead(status: number, head: string): boolean;
  /** Gets the body, or the data of each event in it. */
  onMessage(message: Span): void;
  connection?: HttpConnection;
  aborted?: boolean;
}

/** The value of a header. Several of one name are joined. `name` is in lower case. */
export function headerOf(head: string, name: string): string | undefined {
  const lower = head.toLowerCase();
  const mark = `\n${name}:`;
  let value: string | undefined;
  for (let at = lower.indexOf(mark); at >= 0; at = lower.indexOf(mark, at + 1)) {
    const one = head.slice(at + mark.length, head.indexOf("\n", at + 1)).trim();
    value = value === undefined ? one : `${value}, ${one}`;
  }
  return value;
}

export function mediaTypeOf(head: string): string {
  return (headerOf(head, "content-type") ?? "").split(";", 1)[0].trim().toLowerCase();
}

/** What lasts for one response. */
interface Reading {
  readonly reader: ResponseReader;
  readonly buffer: MessageBuffer;
  /** Undefined once nobody waits for the rest. */
  waiter: Waiter | undefined;
  events?: EventReader;
  reusable?: boolean;
  /** How much more of an unwanted body is worth reading, to keep the connection. */
  patience: number;
}

export interface Waiter extends Pick<HttpRequest, "onHead" | "onMessage" | "quietMs"> {
  /** `heard` if any of the response had come. */
  onEnd(error: Error | undefined, heard: boolean): void;
}

export class HttpConnection extends Wire {
  declare readonly origin: string;
  declare private readonly agent: Agent;
  declare private reading: Reading | undefined;
  declare private timer: Timer | undefined;

  constructor(agent: Agent, origin: string) {
    super(agent.receiver);
    this.agent = agent;
    this.origin = origin;
  }

  get idle(): boolean {
    return this.reading === undefined && !this.closed;
  }

  send({ verb, url, headers, body, spill }: HttpRequest, waiter: Waiter): void {
    const { receiver } = this;
    const reader = new ResponseReader(receiver.limits, true);
    this.reading = { reader, buffer: new MessageBuffer(receiver), waiter, patience: receiver.limits.maxBodyBytes };
    if (spill) this.reading.buffer.spill = spill;
    this.expireIn(waiter.quietMs);
    const host = url.origin.slice(url.origin.indexOf("//") + 2);
    const length = body ? `Content-Length: ${body.byteLength}\r\n` : "";
    const head = encodeText(`${verb} ${url.target} HTTP/1.1\r\nHost: ${host}\r\n${headers}${length}\r\n`);
    // As one write, so that the server gets it in one segment.
    const bytes = new Uint8Array(head.byteLength + (body?.byteLength ?? 0));
    bytes.set(new Uint8Array(head));
    if (body) bytes.set(new Uint8Array(body), head.byteLength);
    this.write(bytes);
  }

  /** Ends the wait. The rest of the response is skipped, and the connection is then kept for a while. */
  detach(): void {
    const { reading } = this;
    const waiter = reading?.waiter;
    if (waiter === undefined) return;
    reading!.waiter = undefined;
    reading!.buffer.take();
    if (!reading!.reusable) this.close();
    else {
      this.expireIn(this.agent.keepAliveMs);
      this.agent.keep(this);
    }
    waiter.onEnd(undefined, true);
  }

  override close(): void {
    this.expireIn(undefined);
    this.agent.forget(this);
    super.close();
  }

  protected onBytes(buffer: ArrayBuffer): void {
    const { reading } = this;
    if (reading === undefined) return this.close();
    const { reader } = reading;
    if (reader.body === undefined) reading.buffer.hold(reading.buffer.heldBytes + buffer.byteLength);
    const surplus = buffer.byteLength - reader.read(buffer);
    if (reader.body === undefined) return;
    if (reading.waiter?.quietMs) this.expireIn(reading.waiter.quietMs);
    if (reader.headText !== undefined) this.begin(reading, reader.headText);
    const { bytes, length } = reader.body;
    if (reading.waiter === undefined) reading.patience -= buffer.byteLength;
    else if (reading.events === undefined) reading.buffer.append(bytes.subarray(0, length));
    for (let at = 0; at < length && reading.events && reading.waiter;) {
      at = reading.events.read(bytes, at, length);
      const event = reading.events.take();
      if (event) reading.waiter.onMessage(event);
    }
    if (surplus > 0 || reading.patience < 0) reading.reusable = false;
    if (reader.done) return this.finish(reading);
    if (reading.patience < 0) this.close();
  }

  protected onEnd(error: Error, orderly: boolean): void {
    const { reading } = this;
    if (reading === undefined) return;
    if (orderly && reading.reader.endsAtClose) return this.finish(reading);
    const { waiter, buffer, reader } = reading;
    const heard = reader.body !== undefined || buffer.heldBytes > 0;
    this.reading = reading.waiter = undefined;
    buffer.take();
    waiter?.onEnd(error, heard);
  }

  private begin(reading: Reading, head: string): void {
    const { reader, buffer } = reading;
    reader.headText = undefined;
    buffer.count(0);
    const closes = head[7] === "0" || headerOf(head, "connection")?.toLowerCase().includes("close");
    reading.reusable = !closes && !reader.endsAtClose && this.flushed;
    if (!reading.waiter?.onHead(reader.status!, head)) this.detach();
    else if (mediaTypeOf(head) === "text/event-stream") reading.events = new EventReader(buffer);
    else if (reader.length > 0 && !buffer.spill) buffer.reserve(reader.length);
  }

  private finish(reading: Reading): void {
    const message = reading.buffer.take();
    // An event that was cut off does not count.
    if (message && !reading.events) reading.waiter?.onMessage(message);
    this.detach();
    this.reading = undefined;
    if (!reading.reusable) this.close();
  }

  private expireIn(ms: number | undefined): void {
    Timer.clear(this.timer);
    this.timer = ms === undefined ? undefined : Timer.set(() => this.expire(), ms);
  }

  private expire(): void {
    this.timer = undefined;
    this.end(unreachable("the stream has been silent for too long (idleMs)"));
  }
}
