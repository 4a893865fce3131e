import { decodeAscii, encodeOutput } from "../../src/engine";
import { FRAME_BYTES, type Session } from "./session";
import { FRAME } from "./wire";
import { endOfReplies, reply } from "./writer";

/** A number may have more bytes than it needs. These take five and two, and are filled in for each reply. */
const BLANK_ID = 1 << 28;
const BLANK_SIZE = 1 << 7;
const MOST_SIZE = 0x3fff;
const TAIL_BYTES = 8;
const AFTER = " ".repeat(TAIL_BYTES);

/** The usual answer to a query: one reply and the end of replies, written round the text where it was encoded. */
export class ReplyFrame {
  declare private readonly head: Uint8Array;
  declare private readonly tail: Uint8Array;
  declare private readonly before: string;
  declare private readonly headBytes: number;

  constructor(key: Uint8Array) {
    const head = new Uint8Array([0, 0, 0, 0, ...reply(BLANK_ID, key, BLANK_SIZE)]);
    const tail = (this.tail = new Uint8Array(endOfReplies(BLANK_ID)));
    head[FRAME_BYTES + 5] = tail[5] = 0;
    // The ASCII up to the size, which is mostly the key, is encoded with the text. Copying it would take longer.
    let copied = head.length - 2;
    while (head[copied - 1] > 0 && head[copied - 1] < 0x80) copied--;
    this.head = head.slice(0, copied);
    this.before = `${" ".repeat(copied)}${decodeAscii(head.buffer, copied, head.length - 2)}  `;
    this.headBytes = head.length;
  }

  /** Returns false, with nothing sent, if it is larger than a batch or a number does not fit its blank. */
  send(zenoh: Session, id: number, text: string): boolean {
    const bytes = new Uint8Array(encodeOutput(this.before.concat(text, AFTER)));
    const length = bytes.length;
    const start = this.headBytes;
    const end = length - TAIL_BYTES;
    const size = end - start;
    if (size > MOST_SIZE || size === 0 || id >= BLANK_ID || length > zenoh.batchBytes) return false;
    bytes.set(this.head);
    bytes.set(this.tail, end);
    bytes[start - 2] = size | 0x80;
    bytes[start - 1] = size >> 7;
    for (let at = 1; id !== 0; id >>= 7, at++) bytes[FRAME_BYTES + at] = bytes[end + at] = id | 0x80;
    zenoh.sendFrame(bytes, length, FRAME);
    return true;
  }
}
