import type { Limits } from "../src/limits";

// The first byte of each part of a message that takes several packets. A whole message begins as JSON does.
export const MORE_PARTS = 0x2b;
export const LAST_PART = 0x3d;
/** Alone in a packet: the parts so far are void. */
export const ABANDONED = 0x21;

/** The largest message that goes in one packet. */
export function wholeBytesFor({ maxBodyBytes }: Limits): number {
  return Math.max(512, maxBodyBytes >> 1);
}
