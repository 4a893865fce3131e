import type { Channel } from "../../src/channel";
import { decodeAscii, encodeText, indexOfByte, joinBytes } from "../../src/engine";
import type { Span } from "../../src/json/cursor";
import { Request } from "../../src/request";

const CR = 0x0d;
const TAIL_BYTES = 96;

/** A line without its ending. If it was too long, only its start is kept, and its last bytes as `tail`. */
export interface Line extends Span {
  readonly tail?: Uint8Array;
}

/** Cuts bytes into lines, however they are split, and holds no more than one line of the largest size. */
export class LineReader {
  /** The line that the last `read` completed. */
  declare line: Line | undefined;
  declare private readonly maxBytes: number;
  declare private partial: Uint8Array | undefined;
  declare private length: number;
  declare private tail: Uint8Array | undefined;

  constructor(maxBytes: number) {
    this.maxBytes = maxBytes;
    this.length = 0;
  }

  get heldBytes(): number {
    return this.partial?.length ?? 0;
  }

  /** Takes bytes up to the end of a line, and returns where it stopped. */
  read(buffer: ArrayBuffer, start: number): number {
    const bytes = new Uint8Array(buffer);
    const feed = indexOfByte(buffer, "\n", start, bytes.length);
    if (feed >= 0 && this.partial === undefined && feed - start <= this.maxBytes) {
      this.line = isBlank(bytes, start, feed) ? undefined : { buffer, start, end: feed };
      return feed + 1;
    }
    this.append(bytes.subarray(start, feed < 0 ? bytes.length : feed));
    if (feed < 0) return bytes.length;
    this.finish();
    return feed + 1;
  }

  /** Ends the line that has begun. */
  finish(): void {
    const { partial, length, tail, maxBytes } = this;
    if (partial === undefined) return;
    const end = partial[length - 1] === CR ? length - 1 : length;
    const buffer = partial.buffer as ArrayBuffer;
    if (tail !== undefined || end > maxBytes)
      this.line = { buffer, start: 0, end, tail: tail ?? lastBytes(partial, length) };
    else this.line = isBlank(partial, 0, end) ? undefined : { buffer, start: 0, end };
    this.partial = this.tail = undefined;
    this.length = 0;
  }

  private append(bytes: Uint8Array): void {
    // One byte more than the largest message, for a CR.
    const most = this.maxBytes + 1;
    const fitting = bytes.subarray(0, most - this.length);
    const needed = this.length + fitting.length;
    if (this.partial === undefined || needed > this.partial.length) {
      const larger = new Uint8Array(Math.min(needed * 2, most));
      if (this.partial) larger.set(this.partial.subarray(0, this.length));
      this.partial = larger;
    }
    this.partial.set(fitting, this.length);
    this.length = needed;
    if (fitting.length === bytes.length) return;
    const before = this.tail ?? lastBytes(this.partial, needed);
    const over = lastBytes(bytes.subarray(fitting.length), bytes.length - fitting.length);
    this.tail = joinBytes(before, over).slice(-TAIL_BYTES);
  }
}

function lastBytes(bytes: Uint8Array, length: number): Uint8Array {
  return bytes.slice(Math.max(0, length - TAIL_BYTES), length);
}

function isBlank(bytes: Uint8Array, start: number, end: number): boolean {
  // An editor may have put a byte order mark on a first line that is empty.
  if (bytes[start] === 0xef && bytes[start + 1] === 0xbb && bytes[start + 2] === 0xbf) start += 3;
  while (start < end && bytes[start] <= 0x20) start++;
  return start >= end;
}

/** The end of an overlong line as an object of its own, if its last member is the id, where many clients put it. */
export function trailingId(tail: Uint8Array): string | undefined {
  let start = tail.length;
  while (start > 0 && tail[start - 1] < 0x80 && tail[start - 1] !== 0) start--;
  const text = decodeAscii(tail.buffer as ArrayBuffer, start, tail.length)!;
  const at = text.lastIndexOf('"id"');
  // An id followed by two closing brackets is an inner object's.
  if (at < 1 || text[at - 1] === "\\" || text.slice(at).split("}").length !== 2) return undefined;
  return `{${text.slice(at)}`;
}

/** What can show the id of a message of which only the start and the last bytes were kept. */
export function remainsOf(start: Span, tail?: Uint8Array): Span[] {
  const buffer = encodeText((tail && trailingId(tail)) ?? "");
  return [start, { buffer, start: 0, end: buffer.byteLength }];
}

/**
 * A message of which only the start and the last bytes were kept, with its id if either holds it. Without that, the
 * client would wait for the refusal until its own time-out.
 */
export function truncatedRequest(
  channel: Channel,
  buffer: ArrayBuffer,
  start: number,
  end: number,
  tail?: Uint8Array,
): Request {
  const request = new Request(channel, buffer, start, end);
  const last = encodeText((tail && trailingId(tail)) ?? "");
  request.id = request.identifier("id") ?? new Request(channel, last, 0, last.byteLength).identifier("id");
  return request;
}
