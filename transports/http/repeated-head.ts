import { decodeAscii, decodeLoosely, indexOfByte } from "../../src/engine";
import { matchesToken } from "../../src/token";
import type { Mirror } from "../../src/transport";
import type { Head } from "./head";

/** What was concluded from a head, and so holds for its repeats. */
export interface HeadFacts {
  readonly caller: string | undefined;
  readonly session: string | undefined;
  readonly mirror: Mirror;
  readonly replyOnly: boolean | undefined;
  readonly headers: string | undefined;
  readonly closing: boolean | undefined;
}

const MAX_NAME_BYTES = 128;

/**
 * Recognises a head that differs from an earlier one only in Content-Length and perhaps Mcp-Name, which is how clients
 * behave. Decoding and comparing it takes a twentieth of the time of parsing it.
 */
export class RepeatedHead {
  /** In bytes. */
  declare readonly length: number;
  declare readonly facts: HeadFacts;
  /** The text before and after the digits of Content-Length. */
  declare private readonly before: string;
  declare private readonly after: string;
  /** The least length with as many digits. */
  declare private readonly least: number;
  declare private readonly digitsStart: number;
  /** Where the values of Mcp-Name and Authorization start, or -1. */
  declare private readonly nameStart: number;
  declare private readonly tokenStart: number;

  private constructor(text: string, digitsStart: number, nameStart: number, tokenStart: number, facts: HeadFacts) {
    const digitsEnd = text.indexOf("\r", digitsStart);
    this.length = text.length;
    this.least = 10 ** (digitsEnd - digitsStart - 1);
    this.before = text.slice(0, digitsStart);
    this.after = text.slice(digitsEnd);
    this.digitsStart = digitsStart;
    this.nameStart = nameStart;
    this.tokenStart = tokenStart;
    this.facts = facts;
  }

  /** `head` must be `plain` and have a Content-Length. */
  static of(text: string, { lengthAt, nameAt = -1, tokenAt = -1 }: Head, facts: HeadFacts): RepeatedHead {
    return new RepeatedHead(text, lengthAt!, nameAt, tokenAt, facts);
  }

  /** The Content-Length if the head at `start` is a repeat, or else -1. */
  match(buffer: ArrayBuffer, start: number): number {
    // Usually the rest of the buffer is the body, which saves reading the digits.
    const end = start + this.length;
    const rest = buffer.byteLength - end;
    if (rest < 0) return -1;
    const text = decodeLoosely(buffer, start, end);
    if (rest >= this.least && text === this.before + rest + this.after) return rest;
    if (text === undefined) return -1;
    const stated = parseInt(text.slice(this.digitsStart, this.digitsStart + 10), 10) >>> 0;
    return stated >= this.least && text === this.before + stated + this.after ? stated : -1;
  }

  /** This head with the Mcp-Name that stands in its place in the buffer, if that is another. */
  renamed(buffer: ArrayBuffer, start: number): RepeatedHead | undefined {
    const { nameStart, digitsStart, tokenStart, facts } = this;
    if (nameStart < 0) return undefined;
    const from = start + nameStart;
    const to = indexOfByte(buffer, "\r", from, Math.min(from + MAX_NAME_BYTES, buffer.byteLength));
    const name = to > from ? decodeAscii(buffer, from, to) : undefined;
    const old = facts.mirror.name!;
    if (name === undefined || name === old || name < "!" || name[to - from - 1] < "!" || name.includes("\n"))
      return undefined;
    const text = this.before + this.least + this.after;
    const moved = (at: number): number => (at > nameStart ? at + name.length - old.length : at);
    return new RepeatedHead(
      text.slice(0, nameStart) + name + text.slice(nameStart + old.length),
      moved(digitsStart),
      nameStart,
      moved(tokenStart),
      { ...facts, mirror: { ...facts.mirror, name } },
    );
  }

  /** Whether the head at `start` has this one's credential. A stranger must pass this before `match` is timed on it. */
  hasCredential(buffer: ArrayBuffer, start: number): boolean {
    const { tokenStart, digitsStart, length } = this;
    if (tokenStart < 0) return true;
    const text = tokenStart < digitsStart ? this.before : this.after;
    const at = tokenStart < digitsStart ? tokenStart : tokenStart - (length - text.length);
    const expected = text.slice(at, text.indexOf("\r", at));
    const end = start + tokenStart + expected.length;
    const presented = end <= buffer.byteLength ? decodeLoosely(buffer, start + tokenStart, end) : undefined;
    return presented !== undefined && matchesToken(presented, expected);
  }
}
