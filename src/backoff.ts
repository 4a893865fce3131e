/**
 * The pauses between attempts. They double up to a limit, and each is shortened by up to half at random, so that
 * devices that failed together do not return together.
 *
 * @example Timer.set(connect, backoff.next());
 */
export class Backoff {
  declare private readonly firstMs: number;
  declare private readonly longestMs: number;
  declare private nextMs: number;

  constructor(firstMs: number, longestMs: number) {
    this.firstMs = this.nextMs = firstMs;
    this.longestMs = longestMs;
  }

  /** The milliseconds to wait after a failure. */
  next(): number {
    const ms = this.nextMs;
    this.nextMs = Math.min(ms * 2, this.longestMs);
    return Math.ceil((ms * (1 + Math.random())) / 2);
  }

  /** Begins again with the shortest pause, after a success. */
  reset(): void {
    this.nextMs = this.firstMs;
  }
}
