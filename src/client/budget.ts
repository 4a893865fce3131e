// The client's bounds, and the one count of what a server makes it hold.
import { DEFAULT_HEAP_BYTES, limitsFor, type Limits } from "../limits";
import { badReply } from "./errors";

/** What a call of the app's takes while it waits, beyond its messages: promises, suspended functions, a connection. */
export const APP_CALL_BYTES = 9216;
/** The same for the client's own work, such as a handshake or a cancellation. */
export const OWN_CALL_BYTES = 5120;
/** Below this, a call and its handshake leave no room for a reply. */
const LEAST_HEAP_BYTES = 32 * 1024;
/** How often a server may come back with questions within one call. */
export const MAX_ROUNDS = 16;
/** How many pages a list may have. */
export const MAX_PAGES = 256;
/** The longest delay that a timer is given. */
export const LONGEST_MS = (1 << 30) - 1;

/** The server's limits, but for a few: a client's call is larger, and its cache lies outside `maxHeldBytes`. */
export function clientLimitsFor(heapBytes: number): Limits {
  if (!(heapBytes >= LEAST_HEAP_BYTES)) throw new RangeError(`A client needs ${LEAST_HEAP_BYTES} bytes (heapBytes)`);
  const limits = limitsFor(heapBytes);
  const maxHeldBytes = limits.maxHeldBytes + (limits.maxHeaderBytes >> 1);
  // A reply is in memory three times while it is read.
  const maxBodyBytes = Math.min(limits.maxBodyBytes, Math.floor((maxHeldBytes - APP_CALL_BYTES - 256) / 3));
  const maxCalls = Math.max(1, Math.floor((maxHeldBytes - maxBodyBytes) / APP_CALL_BYTES));
  return { ...limits, maxHeldBytes, maxBodyBytes, maxCalls, maxKeptBytes: limits.maxKeptBytes >> 1 };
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
