import { tooLarge } from "../../src/errors";
import type { Limits } from "../../src/limits";
import { CHUNKED } from "./head";
import { badRequest } from "./refusal";

const CR = 0x0d;
const LF = 0x0a;
const TAB = 0x09;
const SPACE = 0x20;
const QUOTE = 0x22;
const SEMICOLON = 0x3b;
const BACKSLASH = 0x5c;

// What the next byte belongs to.
const DATA = 0;
const DATA_END = 1;
const SIZE_START = 2;
const SIZE = 3;
const EXTENSION = 4;
const TRAILER_START = 5;
const TRAILER = 6;
const DONE = 7;
// Within a quoted value of an extension, where no line may end.
const QUOTED = 8;
const ESCAPED = 9;

/** Gathers a body of a stated length, or a chunked one, however it is split. Its owner says when it may grow. */
export class BodyReader {
  declare bytes: Uint8Array;
  declare length: number;
  declare private readonly chunked: boolean;
  declare protected maxBytes: number;
  declare private readonly smallBytes: number;
  declare private state: number;
  /** The bytes still to come of the body, or of the chunk. */
  declare private left: number;
  /** How many more bytes of extensions and trailers will be put up with. */
  declare protected spare: number;
  declare private afterCr: boolean | undefined;

  constructor(length: number, limits: Limits) {
    this.chunked = length === CHUNKED;
    this.state = this.chunked ? SIZE_START : DATA;
    this.left = Math.max(length, 0);
    this.bytes = new Uint8Array(0);
    this.length = 0;
    this.maxBytes = this.spare = limits.maxBodyBytes;
    this.smallBytes = limits.readBytes >> 1;
  }

  get done(): boolean {
    return this.state === DONE;
  }

  /** The size to which the buffer must grow before more can be read, or 0. */
  get wanted(): number {
    const needed = this.length + this.left;
    if (this.state !== DATA || needed <= this.bytes.length) return 0;
    // Two sizes only. Uploads that grew by degrees could each hold what all the others wait for.
    return !this.chunked ? needed : needed <= this.smallBytes ? this.smallBytes : this.maxBytes;
  }

  grow(): void {
    const larger = new Uint8Array(this.wanted);
    larger.set(this.bytes);
    this.bytes = larger;
  }

  /** Takes bytes until they run out, the body ends or room is wanted, and returns where it stopped. */
  read(buffer: ArrayBuffer, at: number): number {
    const input = new Uint8Array(buffer);
    while (at < input.length && this.state !== DONE) {
      if (this.state !== DATA) {
        this.frame(input[at++]);
        continue;
      }
      if (this.wanted) break;
      const count = Math.min(this.left, input.length - at);
      this.bytes.set(input.subarray(at, (at += count)), this.length);
      this.length += count;
      if ((this.left -= count) === 0) this.state = this.chunked ? DATA_END : DONE;
    }
    return at;
  }

  /** It is strict, since a proxy that ends a line elsewhere would see another body. */
  private frame(byte: number): void {
    const state = this.state;
    if (this.afterCr) {
      if (byte !== LF) throw badRequest("a chunk's lines must end with CRLF");
      this.afterCr = false;
      if (state === DATA_END) this.state = SIZE_START;
      else if (state === TRAILER_START) this.state = DONE;
      else this.state = this.left ? DATA : TRAILER_START;
      return;
    }
    if (byte === CR && state !== SIZE_START && state < QUOTED) return void (this.afterCr = true);
    if (state === SIZE_START || state === SIZE) {
      const digit = parseInt(String.fromCharCode(byte), 16);
      if (digit >= 0) {
        this.state = SIZE;
        this.left = this.left * 16 + digit;
        if (this.length + this.left > this.maxBytes) throw tooLarge(this.maxBytes);
        if (this.left) return;
      } else if (state === SIZE && byte === SEMICOLON) this.state = EXTENSION;
      else throw badRequest("a chunk's size is not a hexadecimal number");
    } else if (state === DATA_END) throw badRequest("a chunk is longer than its size");
    else if (byte < SPACE && byte !== TAB) throw badRequest("a chunk's lines must end with CRLF, and hold only text");
    else if (state === TRAILER_START) {
      if (byte <= SPACE) throw badRequest('a trailer is not "Name: value"');
      this.state = TRAILER;
    } else if (state === ESCAPED) this.state = QUOTED;
    else if (state === QUOTED && byte === BACKSLASH) this.state = ESCAPED;
    else if (state !== TRAILER && byte === QUOTE) this.state = state === QUOTED ? EXTENSION : QUOTED;
    if (--this.spare < 0) throw tooLarge(this.maxBytes);
  }
}
