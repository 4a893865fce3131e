import type { Channel } from "../../channel";
import { tryLater } from "../../errors";
import { OWNER } from "../../token";
import type { Clock } from "../clock";
import type { Rate } from "./rate";
import { LOGINS_SLOWED } from "./wire";

/** The owner's token is never slowed down, and anyone can name an agent's reply topic. So length has to protect both. */
export const LEAST_TOKEN_CHARS = 16;

const MAX_ADDRESS_CHARS = 128;

/**
 * Slows the guessing of tokens down. While wrong ones come too fast, a right one gets the same answer as a wrong one,
 * unless it is the owner's or comes from where its agent last logged in.
 */
export class Logins {
  declare private readonly rate: Rate;
  declare private readonly clock: Clock;
  declare private fullAt: number;
  /** By agent. */
  declare private addresses: Map<string, string | undefined> | undefined;

  constructor(rate: Rate, clock: Clock) {
    this.rate = rate;
    this.clock = clock;
    this.fullAt = 0;
  }

  screen(caller: string | undefined, channel: Channel): void {
    if (caller === OWNER) return;
    const address = channel.address?.();
    if (caller !== undefined && address !== undefined && this.addresses?.get(caller) === address) return;
    const now = this.clock.now();
    const waitMs = this.fullAt - now - this.rate.slackMs;
    if (waitMs > 0) throw tryLater(LOGINS_SLOWED, "Too many failed logins", waitMs, 429);
    if (caller === undefined) this.fullAt = Math.max(this.fullAt, now) + this.rate.costMs;
    else if (address !== undefined && address.length <= MAX_ADDRESS_CHARS)
      (this.addresses ??= new Map()).set(caller, address);
  }
}
