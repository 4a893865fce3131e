// A board's modules and globals on the XS host, made of the natives that machine/natives.c defines.
import type { Digest as DigestClass } from "crypt";
import type StandardIOClass from "mcp-xs/standard-io";
import type TCPClass from "embedded:io/socket/tcp";
import type UDPClass from "embedded:io/socket/udp";
import type * as Native from "mcp-xs/native";
import type TextDecoderClass from "text/decoder";
import type TimeObject from "time";
import type TimerClass from "timer";
import { setTime } from "../wifi";

export { resolve, WiFi } from "../wifi";

declare const mcpXsHost: {
  Digest: typeof DigestClass;
  TCP: typeof TCPClass & (new () => TCPClass);
  Listener: new (options: object) => { readInto(blank: TCPClass): TCPClass | undefined };
  StandardIO: typeof StandardIOClass;
  TextDecoder: typeof TextDecoderClass;
  Time: typeof TimeObject;
  Timer: typeof TimerClass;
  UDP: typeof UDPClass;
  board: Pick<typeof Native, "openConsole" | "readConsole" | "writeConsole"> & {
    heapUsed(): number;
    heapFree(): number;
  };
  system: {
    randomBytes(count: number): ArrayBuffer;
    trace(...parts: unknown[]): void;
    base64(bytes: Uint8Array): string;
    decodeBase64(text: string): ArrayBuffer;
  };
};

export const { Digest, TCP, StandardIO, TextDecoder, Time, Timer, UDP } = mcpXsHost;
export const { openConsole, readConsole, writeConsole } = mcpXsHost.board;
export const { randomBytes } = mcpXsHost.system;
const { trace, base64, decodeBase64 } = mcpXsHost.system;

Time.set = setTime;

export function seedRandom(): void {}

export function heap(): { free: number; used: number } {
  const used = mcpXsHost.board.heapUsed();
  const free = mcpXsHost.board.heapFree();
  return { free, used };
}

export class Listener extends mcpXsHost.Listener {
  read(): TCPClass | undefined {
    return this.readInto(new TCP());
  }
}

// A board's XS has these methods, which are newer than the simulator's.
function toBase64(this: Uint8Array, options?: { alphabet?: string; omitPadding?: boolean }): string {
  let text = base64(this);
  if (options?.alphabet === "base64url") text = text.replaceAll("+", "-").replaceAll("/", "_");
  return options?.omitPadding ? text.slice(0, Math.ceil((this.length * 4) / 3)) : text;
}

function fromBase64(text: string): Uint8Array {
  // The native passes over what is no base64, and reads outside a text that is not whole groups.
  const bytes = new Uint8Array(text === "" || text.length % 4 !== 0 ? new ArrayBuffer(0) : decodeBase64(text));
  if (base64(bytes) !== text) throw new SyntaxError("invalid base64");
  return bytes;
}

Object.defineProperty(Uint8Array, "fromBase64", { value: fromBase64, writable: true, configurable: true });
Object.defineProperty(Uint8Array.prototype, "toBase64", { value: toBase64, writable: true, configurable: true });

// Part by part, because a joined line would cost the app's heap.
function log(...parts: unknown[]): void {
  for (let index = 0; index < parts.length; index++) trace(index > 0 ? " " : "", String(parts[index]));
  trace("\n");
}

Object.assign(globalThis, { trace, console: Object.freeze({ log, info: log, debug: log, warn: log, error: log }) });
