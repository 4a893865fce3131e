// The client's bounds, and the one count of what a server makes it hold.
import { DEFAULT_HEAP_BYTES, limitsFor, type Limits } from "../limits";
import type { Server, ServerHolder } from "../server";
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

/** The device's own server, if one runs. The two have one heap and one set of sockets, so it counts the client's too. */
export function ownServer(): Server | undefined {
  return (globalThis as ServerHolder).mcpXsServer;
}

export interface Budget {
  readonly limits: Limits;
  /** What is left of `maxHeldBytes`: the client's, or the device's server's if that is less. */
  readonly freeBytes: number;
  /** The part of that which may be held while it waits. */
  readonly holdableBytes: number;
  /** Counts memory as held, or with a negative number as freed. */
  hold(bytes: number): void;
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
    if (bytes > this.heldBytes && bytes - this.heldBytes > this.budget.holdableBytes) throw noRoom();
    return this.count(bytes);
  }

  /** As `hold`, for what is in memory already. */
  count(bytes: number): void {
    this.budget.hold(bytes - this.heldBytes);
    this.heldBytes = bytes;
  }
}

export function noRoom(): Error {
  return badReply("it takes more memory than is free (maxHeldBytes)");
}
