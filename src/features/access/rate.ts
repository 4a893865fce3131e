/** A bound on calls. */
export interface Limit {
  /** How many may come in a burst. After it, they are let in at this many in `perMs`. */
  readonly calls?: number;
  /** The default is a minute. */
  readonly perMs?: number;
  /** How many may be in progress at once. */
  readonly atOnce?: number;
}

/** A limit's rate, for a bucket of which only the time when it is full again is kept. */
export interface Rate {
  /** What one call takes from the bucket. */
  readonly costMs: number;
  /** How far off that time may be for a call to be let in. */
  readonly slackMs: number;
  readonly text: string;
}

export function rateOf({ calls, perMs = 60_000 }: Limit): Rate | undefined {
  if (calls === undefined) return undefined;
  const costMs = perMs / calls;
  // A little more, for the rounding in a sum of costs.
  return Object.freeze({ costMs, slackMs: perMs - costMs * 0.999_999, text: `${calls} in ${perMs} ms` });
}
