import Timer from "timer";
import type { Entry } from "../../src/catalog";
import type { Extension } from "../../src/extension";
import type { DeviceLog, Timers } from "../../src/features/plugin";
import type { Server } from "../../src/server";

/** One version of a plugin, as its grants see it. */
export interface Grantee {
  readonly name: string;
  readonly server: Server;
  /** Throws once it has stopped, since it may have kept what it was given. */
  requireRunning(): void;
  /** Calls a function of the plugin's, or one that wakes its code. It logs what that throws or rejects with. */
  callBack(callback: () => unknown): void;
  /** `release` runs when this version stops. */
  onStop(release: () => void): void;
  /** `release` runs when no version is left, once for each `subject`. It must hold nothing of this version. */
  onRemoved(subject: object, release: () => void): void;
  print(text: string): void;
}

/** Something that an app lets a plugin use. */
export interface Grant {
  /** Makes what the plugin gets. Nothing of the app's may be reachable from it, so hold that in closures. */
  open(grantee: Grantee): unknown;
  /** What the app has to start for it. */
  readonly extension?: Extension;
  /** The entry that it stands for, to be checked among the app's own. */
  readonly entry?: Entry;
}

const MAX_TIMERS = 8;
const LEAST_REPEAT_MS = 10;
const MOST_MS = 1 << 30;

/**
 * Lets a plugin have up to eight timers.
 *
 * @example plugins({ grants: { "*": { timers } } })
 */
export const timers: Grant = Object.freeze({ open: openTimers });

function openTimers(grantee: Grantee): Timers {
  const running = new Set<Timer>();
  const cancel = (timer: Timer): void => void (running.delete(timer) && Timer.clear(timer));
  grantee.onStop(() => running.forEach(cancel));
  function start(callback: () => unknown, ms: number, repeats: boolean): () => void {
    grantee.requireRunning();
    if (typeof callback !== "function" || !(ms >= (repeats ? LEAST_REPEAT_MS : 0) && ms <= MOST_MS)) {
      throw new RangeError(
        `a timer needs a function and up to ${MOST_MS} ms, and to repeat at least ${LEAST_REPEAT_MS}`,
      );
    }
    if (running.size >= MAX_TIMERS) throw new RangeError(`a plugin can have ${MAX_TIMERS} timers`);
    const fire = (): void => {
      if (!repeats) running.delete(timer);
      return grantee.callBack(callback);
    };
    const timer: Timer = repeats ? Timer.repeat(fire, +ms) : Timer.set(fire, +ms);
    running.add(timer);
    return () => cancel(timer);
  }
  return { set: (callback, ms) => start(callback, ms, false), repeat: (callback, ms) => start(callback, ms, true) };
}

/**
 * Lets a plugin write lines to the device's console, under its name.
 *
 * @example plugins({ grants: { "*": { log: deviceLog } } })
 */
export const deviceLog: Grant = Object.freeze({ open: openLog });

function openLog(grantee: Grantee): DeviceLog {
  return (text) => grantee.print(`${text}`);
}
