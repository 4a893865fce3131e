import { performance } from "node:perf_hooks";

/** The module "timer". */
export class Timer {
  #callback: ((timer: Timer) => void) | undefined;
  #repeatMs = 0;
  #timeout: NodeJS.Timeout | undefined;

  static set(callback: (timer: Timer) => void, delayMs = 0, repeatMs = 0): Timer {
    if (typeof callback !== "function") throw new TypeError("a timer needs a function");
    const timer = new Timer();
    timer.#callback = callback;
    Timer.schedule(timer, delayMs, repeatMs);
    return timer;
  }

  static repeat(callback: (timer: Timer) => void, intervalMs: number): Timer {
    return Timer.set(callback, intervalMs, intervalMs);
  }

  static schedule(timer: Timer, ...times: [delayMs?: number, repeatMs?: number]): void {
    if (timer.#callback === undefined) throw new Error("the timer has ended");
    clearTimeout(timer.#timeout);
    if (times.length === 0) return;
    timer.#repeatMs = times[1]! | 0;
    timer.#wait(times[0]! | 0);
  }

  static clear(timer?: Timer | null): void {
    if (!(timer instanceof Timer)) return;
    clearTimeout(timer.#timeout);
    timer.#callback = undefined;
  }

  static delay(ms: number): void {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms | 0);
  }

  #wait(ms: number): void {
    this.#timeout = setTimeout(() => this.#fire(), Math.max(ms, 0));
  }

  #fire(): void {
    if (this.#repeatMs) this.#wait(this.#repeatMs);
    this.#callback?.call(globalThis, this);
    // As on a board, a timer with no repeat interval ends here, even if its callback has just scheduled it again.
    if (!this.#repeatMs) Timer.clear(this);
  }
}

// A board's count turns negative after 25 days. This one does after three seconds, so that faults show.
const tickOffset = 0x7fffffff - 3000 - performance.now();

/** The module "time". */
export const Time = {
  get ticks(): number {
    return (performance.now() + tickOffset) | 0;
  },
  delta(start: number, end?: number): number {
    return ((end ?? Time.ticks) - start) >>> 0;
  },
};
