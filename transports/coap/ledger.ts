// Which messages have been run. Senders count their message ids upwards, so one record covers any number of them:
// the newest id, a bit for each of the 32 up to it, and how far back the ids reach. No record goes before its time.
import { busy, OWN_CODES, RpcError } from "../../src/errors";
import type { Server } from "../../src/server";
import { elapsed } from "../../src/transport";

// The words of a record.
const SENDER = 0;
/** The newest id, and above it the number of ids from the oldest to the newest. Zero in a free record. */
const RANGE = 1;
const SEEN = 2;
const USED_AT = 3;
const WORDS = 4;

const SEEN_BITS = 32;
/** An id further ahead than this starts a record of its own. */
const MAX_STEP = 1024;
const MAX_SPAN = 0x7fff;
const CONFLICT = 409;

export interface Sender {
  /** From `senderKey`. */
  readonly key: number;
  /** Where its record is, if it is known to have just one. Otherwise -1. */
  record: number;
}

/** Senders that share a key may be refused for each other's ids, but nothing is run twice. */
export function senderKey(address: string, port: number): number {
  let key = port;
  for (let at = 0; at < address.length; at++) key = Math.imul(key, 0x01000193) ^ address.charCodeAt(at);
  return key;
}

function alreadyReceived(): RpcError {
  const reason = "Duplicate: this message may have run already, and its reply was not kept. It was not run again.";
  return new RpcError(OWN_CODES + CONFLICT, reason, undefined, CONFLICT);
}

export class Ledger {
  declare private readonly server: Server;
  declare private words: Int32Array;

  constructor(server: Server) {
    this.server = server;
    this.words = new Int32Array(0);
  }

  /** Records a message. Throws if it may have been recorded before, or cannot be now. */
  admit(sender: Sender, id: number, now: number): void {
    const { words } = this;
    const at = sender.record;
    const range = at >= 0 && words[at + SENDER] === sender.key ? words[at + RANGE] : 0;
    const step = (id - range) & 0xffff;
    if (range === 0 || step === 0 || step > MAX_STEP) return this.search(sender, id, now);
    return this.advance(at, range, step, now);
  }

  /** Whether the ids after this one are all new. */
  isNewest({ record, key }: Sender, id: number): boolean {
    const { words } = this;
    return (
      record >= 0 &&
      words[record + SENDER] === key &&
      words[record + RANGE] !== 0 &&
      (words[record + RANGE] & 0xffff) === id
    );
  }

  /** Records the `count` ids that follow one for which `isNewest` held. */
  extend({ record }: Sender, count: number, now: number): void {
    this.advance(record, this.words[record + RANGE], count, now);
    this.words[record + SEEN] |= count < SEEN_BITS ? 2 ** count - 1 : -1;
  }

  /** Frees the records whose time is up, and returns the milliseconds until the last one's is. */
  poll(now: number): number {
    const { words } = this;
    let longest = 0;
    for (let at = 0; at < words.length; at += WORDS) longest = Math.max(longest, this.timeLeft(at, now));
    if (longest > 0) return longest;
    this.resize(0);
    return Infinity;
  }

  resize(records: number): void {
    const { words } = this;
    if (records * WORDS === words.length) return;
    this.words = new Int32Array(records * WORDS);
    if (records) this.words.set(words);
    this.server.hold(this.words.byteLength - words.byteLength);
  }

  private timeLeft(at: number, now: number): number {
    const { words } = this;
    // Unsigned, so that a record that nobody has looked at for weeks does not seem to lie ahead.
    const left = words[at + RANGE] && this.server.limits.duplicateMs - (elapsed(words[at + USED_AT], now) >>> 0);
    return left > 0 ? left : (words[at + RANGE] = 0);
  }

  private advance(at: number, range: number, step: number, now: number): void {
    const { words } = this;
    const span = (range >> 16) + step;
    words[at + RANGE] = ((span < MAX_SPAN ? span : MAX_SPAN) << 16) | ((range + step) & 0xffff);
    words[at + SEEN] = step < SEEN_BITS ? (words[at + SEEN] << step) | 1 : 1;
    words[at + USED_AT] = now;
  }

  private search(sender: Sender, id: number, now: number): void {
    const { words } = this;
    let records = 0;
    let near = -1;
    for (let at = 0; at < words.length; at += WORDS) {
      if (words[at + SENDER] !== sender.key || this.timeLeft(at, now) === 0) continue;
      const range = words[at + RANGE];
      const behind = (range - id) & 0xffff;
      if (behind < SEEN_BITS ? (words[at + SEEN] >>> behind) & 1 : behind < range >> 16) throw alreadyReceived();
      if (behind < SEEN_BITS || behind >= 0x10000 - MAX_STEP) near = at;
      records++;
    }
    if (near < 0) {
      near = this.freeRecord(now);
      this.words.set([sender.key, (1 << 16) | id, 1, now], near);
      records++;
    } else {
      const range = words[near + RANGE];
      const behind = (range - id) & 0xffff;
      if (behind >= SEEN_BITS) this.advance(near, range, 0x10000 - behind, now);
      else {
        const span = Math.max(range >> 16, behind + 1);
        words.set([(span << 16) | (range & 0xffff), words[near + SEEN] | (1 << behind), now], near + RANGE);
      }
    }
    sender.record = records === 1 ? near : -1;
  }

  private freeRecord(now: number): number {
    const { length } = this.words;
    const { maxSenders } = this.server.limits;
    for (let at = 0; at < length; at += WORDS) if (this.timeLeft(at, now) === 0) return at;
    if (length >= maxSenders * WORDS) throw busy(`the messages of ${maxSenders} senders are remembered (maxSenders)`);
    this.resize(Math.min(maxSenders, Math.max(1, (length / WORDS) * 2)));
    return length;
  }
}
