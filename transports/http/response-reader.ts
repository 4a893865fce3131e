// A response's bytes, however they are split, to its status and its body. It knows nothing of sockets.
import type { Limits } from "../../src/limits";
import { BodyReader } from "./body-reader";
import { bodyLength, parseResponseHead } from "./head";
import { HeadReader } from "./head-reader";

export class ResponseReader {
  declare status: number | undefined;
  /** Set once the head of the final response has been read. */
  declare body: BodyReader | undefined;
  /** Set if the body has no length, and ends with the connection. */
  declare endsAtClose: boolean | undefined;
  declare private readonly limits: Limits;
  declare private head: HeadReader;
  declare private empty: boolean | undefined;

  constructor(limits: Limits) {
    this.limits = limits;
    this.head = new HeadReader();
  }

  get done(): boolean {
    return this.empty === true || this.body?.done === true;
  }

  /** Throws on a response that is malformed or past a limit. */
  read(buffer: ArrayBuffer): void {
    let at = 0;
    while (this.body === undefined) {
      at = this.head.read(buffer, at, this.limits.maxHeaderBytes);
      if (!this.head.done) return;
      this.begin();
    }
    const { body, endsAtClose, limits } = this;
    while (at < buffer.byteLength && !this.done) {
      if (body.wanted) body.grow();
      at = body.read(buffer, at);
    }
    if (endsAtClose && body.done) throw tooLarge(limits);
  }

  private begin(): void {
    const { limits } = this;
    const [status, head] = parseResponseHead(this.head.text, limits.maxHeaders);
    this.head = new HeadReader();
    // An interim response. The real one follows.
    if (status < 200) return;
    this.status = status;
    const length = status === 204 || status === 304 ? 0 : bodyLength(head);
    this.endsAtClose = length === 0 && head.contentLength === undefined && status !== 204 && status !== 304;
    this.empty = length === 0 && !this.endsAtClose;
    if (length > limits.maxBodyBytes) throw tooLarge(limits);
    // One byte more shows that it is too long.
    this.body = new BodyReader(this.endsAtClose ? limits.maxBodyBytes + 1 : length, limits);
  }
}

function tooLarge({ maxBodyBytes }: Limits): Error {
  return new RangeError(`the body is over ${maxBodyBytes} bytes`);
}
