// What keeps one agent from taking all of the calls, tasks or streams that the callers share.
import { busy } from "../errors";
import type { Server } from "../server";
import { OWNER } from "../token";

/** Whether a caller is held to a share. The owner and whoever holds the cable are not. */
export function hasShare(server: Server, caller: string | undefined): boolean {
  return server.agents !== undefined && caller !== OWNER && caller !== "local";
}

/** Throws if an agent holds as much as is still free. So one alone gets half, and the next half of the rest. */
export function requireShare(own: number, free: number, what: string): void {
  if (own > 0 && own >= free) throw busy(`this agent has its share of ${what}`);
}
