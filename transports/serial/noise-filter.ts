import { indexOfByte } from "../../src/engine";

const LF = 0x0a;
const SPACE = 0x20;
const QUOTE = 0x22;
const HASH = 0x23;
const BRACKET = 0x5b;
const BRACE = 0x7b;

const LINE_START = 0;
const AFTER_HASH = 1;
const COMMENT = 2;
const NOISE = 3;
const AFTER_BRACKET = 4;
const AFTER_BRACE = 5;
const AFTER_BOTH = 6;
const MESSAGE = 7;

function stateAfter(state: number, byte: number): number {
  if (byte === LF) return LINE_START;
  if (byte === BRACKET) return AFTER_BRACKET;
  if (byte === BRACE) return state === AFTER_BRACKET ? AFTER_BOTH : AFTER_BRACE;
  if (byte === QUOTE && state >= AFTER_BRACE) return MESSAGE;
  if (byte === HASH && state === LINE_START) return AFTER_HASH;
  if (byte !== SPACE) return NOISE;
  return state === AFTER_HASH ? COMMENT : state >= AFTER_BRACKET ? state : NOISE;
}

/**
 * Passes the part of each line that can be a message: from its first `{"` or `[{"` on. A line that begins with "# "
 * is a log line, and nothing of it passes.
 */
export class NoiseFilter {
  private state = LINE_START;

  /** Whether a line has begun and not ended. */
  get midLine(): boolean {
    return this.state !== LINE_START;
  }

  pass(buffer: ArrayBuffer): ArrayBuffer {
    const input = new Uint8Array(buffer);
    // The brackets of an opening may have come in the last piece.
    const output = new Uint8Array(input.length + 2);
    let length = 0;
    for (let at = 0; at < input.length;) {
      const { state } = this;
      if (state === MESSAGE || state === COMMENT) {
        const feed = indexOfByte(buffer, "\n", at, input.length);
        const end = feed < 0 ? input.length : feed + 1;
        if (state === MESSAGE) {
          output.set(input.subarray(at, end), length);
          length += end - at;
        }
        if (feed >= 0) this.state = LINE_START;
        at = end;
      } else if ((this.state = stateAfter(state, input[at++])) === MESSAGE) {
        if (state === AFTER_BOTH) output[length++] = BRACKET;
        output[length++] = BRACE;
        output[length++] = QUOTE;
      }
    }
    return output.buffer.slice(0, length);
  }
}
