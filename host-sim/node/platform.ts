// A board's modules and globals on Node.
import { Console } from "node:console";
import { randomFillSync } from "node:crypto";
import { getHeapStatistics } from "node:v8";
import { setTime } from "../wifi";
import { Time } from "./timer";

export { TextDecoder } from "node:util";
export { resolve, WiFi } from "../wifi";
export { openConsole, readConsole, writeConsole } from "./console";
export { Digest } from "./digest";
export { Listener } from "./listener";
export { StandardIO } from "./standard-io";
export { TCP } from "./tcp";
export { Time, Timer } from "./timer";
export { UDP } from "./udp";

Object.assign(Time, { set: setTime });

export function seedRandom(): void {}

export function heap(): { free: number; used: number } {
  const { total_available_size: free, used_heap_size: used } = getHeapStatistics();
  return { free, used };
}

export function randomBytes(count: number): ArrayBuffer {
  return randomFillSync(new Uint8Array(count)).buffer;
}

function trace(...parts: unknown[]): void {
  process.stderr.write(parts.map(String).join(""));
}

// Standard output belongs to the protocol.
Object.assign(globalThis, { trace, console: new Console(process.stderr) });
