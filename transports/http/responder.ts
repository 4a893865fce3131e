import { encodeOutput } from "../../src/engine";
import type { Server } from "../../src/server";
import { ACCEPTED, EVENT, type Transport } from "../../src/transport";
import { StreamChannel } from "../stream-channel";
import { CHUNKED_END, EVENT_STREAM_TYPE, JSON_TYPE, LAST_CHUNK, statusLines } from "./response";
import type { HttpTransport } from "./transport";

const BEFORE_LENGTH = `${JSON_TYPE}Content-Length: `;
const USUAL_START = statusLines(200) + BEFORE_LENGTH;

// The response in progress.
const JSON_BODY = 1;
const BETWEEN_EVENTS = 2;
const WITHIN_EVENT = 3;

/** The writing half of a connection: it frames the core's messages as a JSON response or a stream of events. */
export abstract class Responder extends StreamChannel {
  declare readonly transport: HttpTransport;
  /** More header lines for each response to the current head. */
  headers: string | undefined;
  /** The session that the current head names. */
  sentSession: string | undefined;
  /** Set if the connection ends with this response. */
  closing: boolean | undefined;
  /** Set for HTTP/1.0, where a body of unknown length ends with the connection. */
  declare unchunked: boolean | undefined;
  private body: number | undefined;

  constructor(server: Server, transport: Transport) {
    super(server, transport);
  }

  protected abstract onResponded(): void;

  /** As a transport's `send`. */
  respond(text: string, more: boolean, status: number): boolean {
    if (this.body !== undefined || more || status === EVENT || text === "") this.respondInParts(text, more, status);
    else {
      const usual = status === 200 && this.headers === undefined && this.session === this.sentSession;
      const stays = !this.closing && !this.transport.crowded;
      const start = usual && stays ? USUAL_START : statusLines(status) + this.ownHeaders() + BEFORE_LENGTH;
      // Most replies are ASCII, and then one conversion does for head and body.
      const length = text.length;
      const digits = "" + length;
      const bytes = encodeOutput(start.concat(digits, "\r\n\r\n", text));
      const size = bytes.byteLength;
      const bodyBytes = size - start.length - digits.length - 4;
      if (bodyBytes === length) this.write(bytes, size);
      else this.writeText(start + bodyBytes + "\r\n\r\n" + text);
      this.onResponded();
    }
    return !this.unsent;
  }

  respondEmpty(status: number, headers = ""): void {
    const length = status === 204 ? "" : "Content-Length: 0\r\n";
    this.writeText(`${statusLines(status)}${this.ownHeaders()}${headers}${length}\r\n`);
    this.onResponded();
  }

  /** Writes a whole event or comment, on a stream that is between messages. */
  sendEvent(text: string): void {
    if (this.body === undefined) this.beginBody(200, BETWEEN_EVENTS);
    this.writeChunk(text, "");
  }

  override keepAlive(): void {
    if (this.body === BETWEEN_EVENTS && !this.unsent) this.sendEvent(":\n\n");
  }

  private respondInParts(text: string, more: boolean, status: number): void {
    if (this.body === undefined) {
      if (status === ACCEPTED) return this.respondEmpty(status);
      // A request that was cancelled gets an empty stream, since it may get neither a reply nor 202.
      if (status === EVENT || text === "") this.beginBody(200, BETWEEN_EVENTS);
      else this.beginBody(status, JSON_BODY);
    }
    if (this.body === WITHIN_EVENT || (this.body === BETWEEN_EVENTS && text !== "")) {
      text = `${this.body === WITHIN_EVENT ? "" : "event: message\ndata: "}${text}${more ? "" : "\n\n"}`;
      this.body = more ? WITHIN_EVENT : BETWEEN_EVENTS;
    }
    const last = !more && status !== EVENT;
    this.writeChunk(text, last ? LAST_CHUNK : "");
    if (!last) return;
    this.body = undefined;
    this.onResponded();
  }

  private beginBody(status: number, body: number): void {
    const type = body === JSON_BODY ? JSON_TYPE : EVENT_STREAM_TYPE;
    this.body = body;
    return this.writeText(`${statusLines(status)}${this.ownHeaders()}${type}${this.unchunked ? "\r\n" : CHUNKED_END}`);
  }

  private writeChunk(text: string, after: string): void {
    if (this.unchunked) {
      if (text !== "") this.writeText(text);
    } else if (text !== "") {
      // Three writes, because joining them would be one more copy of the piece.
      const data = encodeOutput(text);
      this.writeText(`${data.byteLength.toString(16)}\r\n`);
      this.write(data);
      this.writeText(`\r\n${after}`);
    } else if (after !== "") this.writeText(after);
  }

  private ownHeaders(): string {
    let headers = this.headers ?? "";
    if (this.session !== this.sentSession) {
      headers += `Mcp-Session-Id: ${this.session}\r\n`;
      this.session = this.sentSession;
    }
    // The socket is given up for the sake of other clients, unless this one has sent more.
    const yields = this.transport.crowded && this.readable === 0 && !this.input;
    if (!this.closing && !yields) return headers;
    this.closing = true;
    return `${headers}Connection: close\r\n`;
  }
}
