import type { Request } from "../../request";
import { hasShare, requireShare } from "../shares";

/** Refuses a call of an agent that holds its share of the room for unfinished calls. */
export function requireCallShare(request: Request): void {
  const list = request.server.calls?.list;
  if (list?.length && hasShare(request.server, request.caller)) return check(request, list);
}

function check({ server, caller, target }: Request, list: readonly Request[]): void {
  // Listens have no target, and a share of their own.
  const own = list.filter((call) => call.target !== undefined && call.caller === caller);
  // What it has running must not keep it from its other tools, most of which answer at once. For those it may
  // hold one call more than half, whatever others hold.
  const repeats = own.some((call) => call.target!.key === target?.key);
  if (!repeats) own.pop();
  const counted = repeats ? list : own;
  const { maxCalls, maxCallBytes, maxHeldBytes } = server.limits;
  // Tasks and questions leave a quarter of the memory free.
  const room = Math.min(maxCallBytes, maxHeldBytes - (maxHeldBytes >> 2));
  requireShare(own.length, maxCalls - counted.length, "the calls in progress (maxCalls)");
  requireShare(bytesOf(own), room - bytesOf(counted), "the calls in progress (maxCallBytes)");
}

function bytesOf(calls: readonly Request[]): number {
  return calls.reduce((sum, { heldBytes }) => sum + heldBytes, 0);
}
