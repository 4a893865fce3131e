// What an extension may do round every handler. The hooks are joined at build time, so a missing one costs nothing.
import type { RpcError } from "./errors";
import type { Request, Result } from "./request";

/** How a request ended, if not with a plain result. */
export type Failure = RpcError | "tool error" | "cancelled";

export interface Layer {
  /** Its hooks run before those of a higher rank. The default is 0. */
  readonly rank?: number;
  /** The names in a request's `_meta` that it reads. They are kept by every parse, which saves one more. */
  readonly metaNames?: readonly string[];
  /** Sees each request before its handler does. It may throw to refuse it, or return true if it answers it itself. */
  inspect?(request: Request): boolean | void;
  /** Runs just before the app's own code does, once `request.target` is known. It may throw to refuse the request. */
  admit?(request: Request): void;
  /** Returns the result to send in place of this one. What it throws is sent as an error. */
  shape?(request: Request, result: Result): Result;
  /** Hears how each request ended. It must not throw. */
  ended?(request: Request, failure: Failure | undefined): void;
}

/** Whether a request that failed was turned away before any of the app's code ran. */
export function wasRefused(request: Request): boolean {
  return !request.target || request.rejected === true;
}

/** Decides whether the app's own code may run. */
export interface Gate {
  admit(request: Request): void;
}

export interface Hooks extends Pick<Layer, "metaNames" | "inspect" | "shape" | "ended"> {
  readonly gate: Gate | undefined;
}

type Hook<Argument, Outcome> = (request: Request, argument: Argument) => Outcome;

export function joinLayers(unordered: readonly Layer[]): Hooks {
  const layers = [...unordered].sort((one, other) => (one.rank ?? 0) - (other.rank ?? 0));
  const hooksOf = <Name extends "inspect" | "admit" | "shape" | "ended">(name: Name): NonNullable<Layer[Name]>[] =>
    layers.flatMap((layer) => layer[name] ?? []) as NonNullable<Layer[Name]>[];
  const admit = join(hooksOf("admit"), inTurn<void>);
  const metaNames = layers.flatMap((layer) => layer.metaNames ?? []);
  return {
    inspect: join(hooksOf("inspect"), untilAnswered),
    gate: admit && gateOf(admit),
    shape: join(hooksOf("shape"), piped),
    ended: join(hooksOf("ended"), inTurn),
    metaNames: metaNames.length ? metaNames : undefined,
  };
}

function join<H>(hooks: H[], pair: (first: H, rest: H) => H): H | undefined {
  return hooks.length ? hooks.reduceRight((rest, first) => pair(first, rest)) : undefined;
}

// A closure that is made at load time stays in flash only if all that it captures is `const`. Each ends in a tail call.

function untilAnswered(...hooks: Hook<void, boolean | void>[]): Hook<void, boolean | void> {
  const [first, rest] = hooks;
  return (request) => first(request) === true || rest(request);
}

export function inTurn<Argument>(...hooks: Hook<Argument, void>[]): Hook<Argument, void> {
  const [first, rest] = hooks;
  return (request, argument) => {
    first(request, argument);
    return rest(request, argument);
  };
}

function piped(...hooks: Hook<Result, Result>[]): Hook<Result, Result> {
  const [first, rest] = hooks;
  return (request, result) => rest(request, first(request, result));
}

function gateOf(hook: Hook<void, void>): Gate {
  const admit = hook;
  return {
    admit(request) {
      try {
        request.server.calls?.admit(request);
        admit(request);
      } catch (thrown) {
        request.rejected = true;
        throw thrown;
      }
    },
  };
}
