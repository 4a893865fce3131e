// The client's bounds, and the one count of what a server makes it hold.
import { DEFAULT_HEAP_BYTES, limitsFor, type Limits } from "../limits";
import { badReply } from "./errors";

/** How often a server may come back with questions within one call. */
export const MAX_ROUNDS = 16;
/** How many pages a list may have. */
export const MAX_PAGES = 256;
/** The longest delay that a timer is given. */
export const LONGEST_MS = (1 << 30) - 1;

/** The server's limits, but for two: a call takes a socket, and the cache lies outside `maxHeldBytes`. */
export function clientLimitsFor(heapBytes: number): Limits {
  const limits = limitsFor(heapBytes);
  return { ...limits, maxCalls: Math.max(2, (limits.maxCalls * 3) >> 3), maxKeptBytes: limits.maxKeptBytes >> 1 };
}

/** Made at load time, so that a client with the default heap keeps its limits in flash. */
export const CLIENT_LIMITS: Limits = Object.freeze(clientLimitsFor(DEFAULT_HEAP_BYTES));

export interface Budget {
  readonly limits: Limits;
  /** What is left of `maxHeldBytes`. */
  freeBytes: number;
}

/** One holder's part of the budget. */
export class Share {
  declare readonly budget: Budget;
  declare heldBytes: number;

  constructor(budget: Budget) {
    this.budget = budget;
    this.heldBytes = 0;
  }

  /** Sets what it holds. Throws, and changes nothing, if that much more is not free. */
  hold(bytes: number): void {
    if (bytes > this.heldBytes && bytes - this.heldBytes > this.budget.freeBytes) throw noRoom();
    return this.count(bytes);
  }

  /** As `hold`, for what is in memory already. */
  count(bytes: number): void {
    this.budget.freeBytes -= bytes - this.heldBytes;
    this.heldBytes = bytes;
  }
}

export function noRoom(): Error {
  return badReply("it takes more memory than the client has free (maxHeldBytes)");
}
