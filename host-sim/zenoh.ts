// The simulator's Zenoh transport. The same on both engines.
import { zenoh, type ZenohOptions } from "mcp-xs/zenoh";
import type { Settings } from "./settings";

function onOnline(this: ZenohOptions, key: string): void {
  console.error(`Serving MCP through ${this.endpoint} at the key ${key}`);
}

function onOffline(this: ZenohOptions, reason: string): void {
  console.error(`No session with ${this.endpoint}: ${reason}. Trying again.`);
}

/** Makes the transport, and has it print what becomes of its session. */
export function simulatedZenoh(settings: Settings): ReturnType<typeof zenoh> {
  return zenoh(Object.assign(settings.zenoh!, { onOnline, onOffline }));
}
