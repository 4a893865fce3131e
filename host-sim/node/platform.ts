// A board's modules and globals on Node.
import { Console } from "node:console";
import { randomFillSync } from "node:crypto";

export { TextDecoder } from "node:util";
export { Digest } from "./digest";
export { Listener } from "./listener";
export { StandardIO } from "./standard-io";
export { TCP } from "./tcp";
export { Time, Timer } from "./timer";

export function randomBytes(count: number): ArrayBuffer {
  return randomFillSync(new Uint8Array(count)).buffer;
}

function trace(...parts: unknown[]): void {
  process.stderr.write(parts.map(String).join(""));
}

// Standard output belongs to the protocol.
Object.assign(globalThis, { trace, console: new Console(process.stderr) });
