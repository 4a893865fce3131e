import Time from "time";
import Timer from "timer";
import { elapsed } from "../transport";
import { LONGEST_MS, OWN_CALL_BYTES, Share } from "./budget";
import { deferred } from "./deferred";
import { timedOut } from "./errors";
import type { Session } from "./session";
import type { CallOptions } from "./types";

/** Runs a step that does not throw in a job of its own, where it has all of XS's small stack. */
export function soon(step: () => unknown): void {
  Promise.resolve().then(() => void step());
}

/** A piece of work that waits for one thing at a time. It has a deadline, can be stopped, and counts its memory. */
export class Call extends Share {
  declare readonly budget: Session;
  /** Set for a call of the app's. */
  declare options: CallOptions | undefined;
  /** Why it was stopped. */
  declare error: Error | undefined;
  /** What it holds beyond the reply in hand. */
  declare keptBytes: number;
  /** The part of the reply in hand that is only needed while it is read. */
  declare rawBytes: number;
  /** Ends the present wait. */
  declare interrupt: ((error: Error) => void) | undefined;
  declare onStop: (() => void) | undefined;
  declare private timer: Timer | undefined;
  declare private due: number;
  declare private pauses: number;
  /** The time that is left on the clock that is not running: the user's, or the server's. */
  declare private otherMs: number;

  constructor(session: Session, ms: number) {
    super(session);
    this.rawBytes = 0;
    this.count((this.keptBytes = OWN_CALL_BYTES));
    this.pauses = 0;
    this.otherMs = session.limits.answerMs;
    this.arm(ms);
    session.calls.push(this);
    if (session.userWaits > 0) this.pause();
  }

  /** Gives it this much time from now. */
  allow(ms: number): void {
    if (this.pauses > 0 && ms <= LONGEST_MS) this.otherMs = ms;
    else this.arm(ms);
  }

  /** Until `resume`, time is the user's. A call has `answerMs` of that in all. */
  pause(): void {
    if (this.pauses++ === 0) this.swapClocks();
  }

  resume(): void {
    if (--this.pauses === 0) this.swapClocks();
  }

  /** A promise that is also rejected when the call is stopped. */
  wait<T>(begin: (resolve: (value: T) => void, reject: (error: unknown) => void) => unknown): Promise<T> {
    const { promise, resolve, reject } = deferred<T>();
    try {
      if (this.error) throw this.error;
      this.interrupt = reject;
      begin(resolve, reject);
    } catch (thrown) {
      reject(thrown);
    }
    return promise;
  }

  /** Waits for what `work` returns. It runs in a job of its own, since each async caller takes 40 of XS's 384 slots. */
  until<T>(work: () => T | Promise<T>): Promise<T> {
    const started = (): T | Promise<T> => (this.error ? Promise.reject(this.error) : work());
    return this.wait((resolve, reject) => Promise.resolve().then(started).then(resolve, reject));
  }

  async sleep(ms: number): Promise<void> {
    let timer: Timer | undefined;
    try {
      await this.wait<void>((resolve) => (timer = Timer.set(() => resolve((timer = undefined)), ms)));
    } finally {
      Timer.clear(timer);
    }
  }

  /** Forgets the last reply. */
  relax(): void {
    this.interrupt = undefined;
    this.rawBytes = 0;
    this.count(this.keptBytes);
  }

  /** Counts the bytes of a reply, until `relax`. */
  countRaw(bytes: number): void {
    this.rawBytes += bytes;
    this.count(this.heldBytes + bytes);
  }

  stop(error: Error): void {
    if (this.error) return;
    this.error = error;
    this.interrupt?.(error);
    this.onStop?.();
  }

  /** Its owner calls this, however it has ended. */
  end(): void {
    const { calls } = this.budget;
    if (calls.includes(this)) calls.splice(calls.indexOf(this), 1);
    this.arm(Infinity);
    this.onStop = undefined;
    this.keptBytes = 0;
    this.relax();
  }

  private swapClocks(): void {
    if (this.timer === undefined) return;
    const left = Math.max(0, elapsed(Time.ticks, this.due));
    this.arm(this.otherMs);
    this.otherMs = left;
  }

  private arm(ms: number): void {
    Timer.clear(this.timer);
    this.due = (Time.ticks + ms) | 0;
    this.timer = ms > LONGEST_MS ? undefined : Timer.set(() => this.expire(), ms);
  }

  private expire(): void {
    this.timer = undefined;
    this.stop(timedOut());
  }
}
