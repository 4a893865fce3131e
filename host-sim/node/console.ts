// A board's console. It is standard error until it is opened as a port, and then standard input and output.
import type { Buffer } from "node:buffer";

let output: NodeJS.WritableStream = process.stderr;

export function openConsole(baud: number): void {
  if (!(baud > 0)) throw new RangeError("the baud rate must be above 0.");
  output = process.stdout;
}

export function writeConsole(bytes: ArrayBuffer | Uint8Array): void {
  output.write(new Uint8Array(bytes).slice());
}

export function readConsole(most: number): ArrayBuffer | undefined {
  // Asking for none starts the next read.
  const bytes: Buffer | null = process.stdin.read(Math.min(most, process.stdin.readableLength));
  return bytes ? new Uint8Array(bytes).buffer : undefined;
}
