// A stream of server-sent events, however it is split, to the data of each message. It knows nothing of sockets.
import { indexOfByte } from "../../../src/engine";
import type { Span } from "../../../src/json/cursor";
import type { MessageBuffer } from "../message-buffer";

const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;
const COLON = 0x3a;

// What the next byte belongs to.
const NAME = 0;
const VALUE_START = 1;
const VALUE = 2;

/** Longer than any field's name or event's type that matters. */
const WORD_CHARS = 8;

/** Holds nothing but the data of one event, so a comment or another field may have any length. */
export class EventReader {
  declare private event: Span | undefined;
  declare private readonly data: MessageBuffer;
  declare private state: number;
  declare private name: string;
  declare private type: string;
  declare private afterCr: boolean;
  /** Cleared by the first byte that is not part of a byte order mark. */
  declare private atStart: boolean;

  constructor(data: MessageBuffer) {
    this.data = data;
    this.state = NAME;
    this.name = this.type = "";
    this.afterCr = false;
    this.atStart = true;
  }

  /** Takes bytes up to the end of an event, and returns where it stopped. Throws if the data is too large. */
  read(bytes: Uint8Array, at: number, end: number): number {
    while (at < end && this.event === undefined) {
      const byte = bytes[at++];
      if (this.atStart && byte > 0x7f) continue;
      this.atStart = false;
      if (byte === CR || byte === LF) {
        if (byte === CR || !this.afterCr) this.endLine();
      } else if (this.state === NAME) {
        if (byte === COLON) this.beginValue();
        else this.name = extended(this.name, byte);
      } else if (this.state === VALUE_START && byte === SPACE) this.state = VALUE;
      else {
        this.state = VALUE;
        if (this.name === "event") this.type = extended(this.type, byte);
        else at = this.takeValue(bytes, at - 1, end);
      }
      this.afterCr = byte === CR;
    }
    return at;
  }

  /** The data of the message that the last `read` completed. */
  take(): Span | undefined {
    const { event } = this;
    this.event = undefined;
    return event;
  }

  private beginValue(): void {
    this.state = VALUE_START;
    if (this.name === "event") this.type = "";
    if (this.name === "data" && this.data.length > 0) this.data.append(Uint8Array.of(LF));
  }

  /** `bytes` starts where its buffer does. */
  private takeValue(bytes: Uint8Array, at: number, end: number): number {
    for (const ending of ["\n", "\r"]) {
      const found = indexOfByte(bytes.buffer as ArrayBuffer, ending, at, end);
      if (found >= 0) end = found;
    }
    if (this.name === "data") this.data.append(bytes.subarray(at, end));
    return end;
  }

  private endLine(): void {
    if (this.state === NAME && this.name === "") {
      const data = this.data.take();
      if (this.type === "" || this.type === "message") this.event = data;
      this.type = "";
    } else if (this.state === NAME) this.beginValue();
    this.state = NAME;
    this.name = "";
  }
}

function extended(word: string, byte: number): string {
  return word.length < WORD_CHARS ? word + (byte > 0 && byte < 0x7f ? String.fromCharCode(byte) : "?") : word;
}
