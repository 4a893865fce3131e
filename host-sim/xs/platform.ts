// A board's modules and globals on the XS host, made of the natives that machine/natives.c defines.
import type StandardIOClass from "mcp-xs/standard-io";
import type TCPClass from "embedded:io/socket/tcp";
import type TextDecoderClass from "text/decoder";
import type TimeObject from "time";
import type TimerClass from "timer";

declare const mcpXsHost: {
  TCP: typeof TCPClass & (new () => TCPClass);
  Listener: new (options: object) => { readInto(blank: TCPClass): TCPClass | undefined };
  StandardIO: typeof StandardIOClass;
  TextDecoder: typeof TextDecoderClass;
  Time: typeof TimeObject;
  Timer: typeof TimerClass;
  system: { randomBytes(count: number): ArrayBuffer; trace(...parts: unknown[]): void };
};

export const { TCP, StandardIO, TextDecoder, Time, Timer } = mcpXsHost;
export const { randomBytes, trace } = mcpXsHost.system;

export class Listener extends mcpXsHost.Listener {
  read(): TCPClass | undefined {
    return this.readInto(new TCP());
  }
}

// Part by part, because a joined line would cost the app's heap.
function log(...parts: unknown[]): void {
  for (let index = 0; index < parts.length; index++) trace(index > 0 ? " " : "", String(parts[index]));
  trace("\n");
}

Object.assign(globalThis, { trace, console: Object.freeze({ log, info: log, debug: log, warn: log, error: log }) });
