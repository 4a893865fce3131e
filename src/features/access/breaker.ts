import { BUSY, INVALID_PARAMS, MISSING_CAPABILITY, tryLater, type RpcError } from "../../errors";
import { wasRefused, type Failure } from "../../layers";
import type { Request } from "../../request";
import { OWNER } from "../../token";
import { BREAKER_OPEN } from "./wire";

export interface BreakerOptions {
  /** How many failures in a row stop a tool. The default is 5. */
  readonly failures?: number;
  /** How long until one call may try it again. The default is 30 seconds. */
  readonly openMs?: number;
}

interface Failing {
  failures: number;
  closedAt: number;
}

type Trial = Request & { isTrial?: boolean };

const FAILING_BYTES = 192;
/** Errors for which the client or the load is to blame, though the handler had begun. */
const NOT_THE_TOOLS: readonly number[] = Object.freeze([BUSY, INVALID_PARAMS, MISSING_CAPABILITY]);

/** The tools that failed last time. The owner's calls are counted apart, so that no agent can shut the owner out. */
export class Breakers {
  declare private readonly options: Required<BreakerOptions>;
  declare private readonly failing: Map<string, Failing>;

  constructor(options: Required<BreakerOptions>) {
    this.options = options;
    this.failing = new Map();
  }

  /** Throws while the tool is stopped. */
  admit(request: Trial, now: number): void {
    const state = this.failing.get(keyOf(request));
    if (state === undefined || state.failures < this.options.failures) return;
    const reason = `"${request.target!.key}" has failed ${state.failures} times in a row`;
    if (now < state.closedAt) throw tryLater(BREAKER_OPEN, reason, state.closedAt - now);
    // This call is the trial, and the others wait for its outcome.
    request.isTrial = true;
    state.closedAt = now + this.options.openMs;
  }

  /** Returns whether any tool is still failing. */
  ended(request: Trial, failure: Failure | undefined, now: number): boolean {
    const { failing } = this;
    const { server } = request;
    const key = keyOf(request);
    const state = failing.get(key) ?? { failures: 0, closedAt: 0 };
    const before = failing.size;
    if (failure === undefined) failing.delete(key);
    else if (failure === "cancelled" || wasRefused(request) || NOT_THE_TOOLS.includes((failure as RpcError).code)) {
      // A trial that showed nothing leaves room for another.
      if (request.isTrial) state.closedAt = now;
    } else {
      failing.delete(key);
      if (failing.size >= server.limits.maxCalls) failing.delete(failing.keys().next().value!);
      failing.set(key, { failures: state.failures + 1, closedAt: now + this.options.openMs });
    }
    server.hold((failing.size - before) * FAILING_BYTES);
    return failing.size > 0;
  }
}

function keyOf({ target, caller }: Request): string {
  return caller === OWNER ? ` ${target!.key}` : target!.key;
}
