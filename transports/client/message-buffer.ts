import { Share } from "../../src/client/budget";
import type { Outgoing } from "../../src/client/transport";
import { tooLarge } from "../../src/errors";
import type { Span } from "../../src/json/cursor";

/** Gathers one message at a time, within `maxBodyBytes` and the client's memory. */
export class MessageBuffer extends Share {
  declare spill: Outgoing["spill"];
  declare private bytes: Uint8Array | undefined;
  declare private filled: number | undefined;

  get length(): number {
    return this.filled ?? 0;
  }

  /** Throws if the piece does not fit. */
  append(piece: Uint8Array): void {
    if (this.spill && this.length > this.budget.limits.maxBodyBytes >> 1) {
      this.filled = this.spill({ buffer: this.bytes!.buffer as ArrayBuffer, start: 0, end: this.length });
    }
    const { length } = this;
    const needed = length + piece.length;
    if (needed > (this.bytes?.length ?? -1)) this.reserve(needed, length === 0 || this.spill ? needed : needed * 2);
    this.bytes!.set(piece, length);
    this.filled = needed;
  }

  /** Makes room for at least `least` bytes, and for up to `wanted`. */
  reserve(least: number, wanted = least): void {
    const { maxBodyBytes } = this.budget.limits;
    if (least > maxBodyBytes) throw tooLarge(maxBodyBytes);
    this.hold(Math.min(wanted, maxBodyBytes));
    const larger = new Uint8Array(this.heldBytes);
    if (this.bytes) larger.set(this.bytes.subarray(0, this.length));
    this.bytes = larger;
  }

  /** What has been gathered, if anything. The buffer is then empty, and holds no memory. */
  take(): Span | undefined {
    const { bytes, length } = this;
    this.bytes = undefined;
    this.filled = 0;
    this.count(0);
    return length === 0 ? undefined : { buffer: bytes!.buffer as ArrayBuffer, start: 0, end: length };
  }
}
