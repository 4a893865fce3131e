import { BUSY, tryLater } from "../../errors";
import type { Server, Service } from "../../server";
import { Clock } from "../clock";

/** A time on the clock in base 36, which lasts 89 years. */
const TIME_CHARS = 8;

/**
 * What each caller has used, by key. A record is never dropped before its time: when a caller's share is full, that
 * caller is refused. As lines of one string, records take a fifth of the memory of a Map's entries.
 */
export abstract class Ledger implements Service {
  declare readonly clock: Clock;
  declare protected readonly server: Server;
  /** By caller, lines of KEY VALUE EXPIRY, the oldest first. Each begins with a line feed. */
  declare private readonly pages: Map<string, string>;

  constructor(server: Server) {
    this.server = server;
    this.clock = new Clock();
    this.pages = new Map();
  }

  /** Keys and values are ASCII without spaces. */
  find(caller: string, key: string): string | undefined {
    const page = this.pages.get(caller) ?? "";
    const at = page.indexOf(`\n${key} `);
    if (at < 0) return undefined;
    const from = at + key.length + 2;
    return page.slice(from, page.indexOf(" ", from));
  }

  /** Throws unless there is room for another record. */
  requireRoom(caller: string, what: string): void {
    const { limits, app } = this.server;
    const callers = app.extensions.reduce((count, { agents }) => count + (agents?.length ?? 0), 1);
    const page = this.pages.get(caller) ?? "";
    if (page.length < limits.maxRecordBytes / callers) return;
    const reason = `Busy: this agent has used all the ${what} that can be remembered (maxRecordBytes)`;
    throw tryLater(BUSY, reason, firstExpiry(page) - this.clock.now(), 503);
  }

  /** All records of a ledger must be given the same time. */
  put(caller: string, key: string, value: string, keepMs: number): void {
    const expiry = (this.clock.now() + keepMs).toString(36).padStart(TIME_CHARS, "0");
    this.write(caller, `${this.without(caller, key)}\n${key} ${value} ${expiry}`);
    this.server.pollIn(keepMs);
  }

  remove(caller: string, key: string): void {
    this.write(caller, this.without(caller, key));
  }

  poll(): number {
    const now = this.clock.now();
    let next = Infinity;
    for (const [caller, whole] of this.pages) {
      let page = whole;
      while (page !== "" && firstExpiry(page) <= now) page = page.slice(endOfLine(page, 0));
      if (page !== whole) this.write(caller, page);
      if (page !== "") next = Math.min(next, firstExpiry(page) - now);
    }
    return next;
  }

  private without(caller: string, key: string): string {
    const page = this.pages.get(caller) ?? "";
    const at = page.indexOf(`\n${key} `);
    return at < 0 ? page : page.slice(0, at) + page.slice(endOfLine(page, at));
  }

  private write(caller: string, page: string): void {
    const grown = page.length - (this.pages.get(caller)?.length ?? 0);
    if (page === "") this.pages.delete(caller);
    else this.pages.set(caller, page);
    if (grown !== 0) this.server.hold(grown);
  }
}

function endOfLine(page: string, at: number): number {
  const end = page.indexOf("\n", at + 1);
  return end < 0 ? page.length : end;
}

function firstExpiry(page: string): number {
  const end = endOfLine(page, 0);
  return parseInt(page.slice(end - TIME_CHARS, end), 36);
}
