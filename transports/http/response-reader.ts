// A response's bytes, however they are split, to its status and its body. It knows nothing of sockets.
import type { Limits } from "../../src/limits";
import { BodyReader } from "./body-reader";
import { bodyLength, parseHead, type Head } from "./head";
import { HeadReader } from "./head-reader";

const ENDLESS = 0x7fffffff;

/** A body of any length, which holds only what the last read brought. */
class BodyPieces extends BodyReader {
  declare private readonly allowance: number;

  constructor(length: number, limits: Limits) {
    super(length, limits);
    this.maxBytes = ENDLESS;
    this.allowance = this.spare;
  }

  override get wanted(): number {
    return 0;
  }

  override read(buffer: ArrayBuffer, at: number): number {
    this.bytes = new Uint8Array(buffer.byteLength - at);
    at = super.read(buffer, at);
    if (this.length > 0) this.spare = this.allowance;
    return at;
  }
}

export class ResponseReader {
  declare status: number | undefined;
  /** Set once the head of the final response has been read. */
  declare body: BodyReader | undefined;
  /** Set if the body has no length, and ends with the connection. */
  declare endsAtClose: boolean | undefined;
  /** The stated length of the body, or a negative number for a chunked one. */
  declare length: number;
  /** With `inPieces`, the final response's head. Its owner clears it. */
  declare headText: string | undefined;
  declare private readonly limits: Limits;
  declare private readonly inPieces: boolean;
  declare private head: HeadReader;
  declare private empty: boolean | undefined;

  /** With `inPieces` the body may have any length, and `body` has only its bytes from the last `read`. */
  constructor(limits: Limits, inPieces = false) {
    this.limits = limits;
    this.inPieces = inPieces;
    this.head = new HeadReader();
  }

  get done(): boolean {
    return this.empty === true || this.body?.done === true;
  }

  /** Returns where it stopped. Throws on a response that is malformed or past a limit. */
  read(buffer: ArrayBuffer): number {
    let at = 0;
    while (this.body === undefined) {
      at = this.head.read(buffer, at, this.limits.maxHeaderBytes);
      if (!this.head.done) return at;
      this.begin();
    }
    const { body, endsAtClose, limits } = this;
    if (this.inPieces) body.length = 0;
    while (at < buffer.byteLength && !this.done) {
      if (body.wanted) body.grow();
      at = body.read(buffer, at);
    }
    if (endsAtClose && body.done) throw tooLarge(limits);
    return at;
  }

  private begin(): void {
    const { limits } = this;
    const { text } = this.head;
    const [status, head] = parseResponseHead(text, limits.maxHeaders);
    this.head = new HeadReader();
    // An interim response. The real one follows.
    if (status < 200) return;
    this.status = status;
    const length = (this.length = status === 204 || status === 304 ? 0 : bodyLength(head));
    this.endsAtClose = length === 0 && head.contentLength === undefined && status !== 204 && status !== 304;
    this.empty = length === 0 && !this.endsAtClose;
    if (this.inPieces) {
      this.headText = text;
      this.body = new BodyPieces(this.endsAtClose ? Infinity : length, limits);
      return;
    }
    if (length > limits.maxBodyBytes) throw tooLarge(limits);
    // One byte more shows that it is too long.
    this.body = new BodyReader(this.endsAtClose ? limits.maxBodyBytes + 1 : length, limits);
  }
}

/** A response's status, and its headers. */
function parseResponseHead(text: string, maxHeaders: number): [status: number, head: Head] {
  const status = text.startsWith("HTTP/1.") && text[8] === " " && text[12] < "!" ? Number(text.slice(9, 12)) : NaN;
  if (!(status >= 100)) throw new Error("its answer is no HTTP");
  return [status, parseHead(text, maxHeaders, () => ({ verb: "", target: "", old: text[7] === "0", plain: true }))];
}

function tooLarge({ maxBodyBytes }: Limits): Error {
  return new RangeError(`the body is over ${maxBodyBytes} bytes`);
}
