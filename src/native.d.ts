// What device code uses, and neither the SDK's typings nor those on npm declare.

interface StringConstructor {
  fromArrayBuffer(buffer: ArrayBufferLike, byteOffset: number, byteLength: number): string;
}

interface Uint8ArrayConstructor {
  fromBase64(text: string): Uint8Array;
}

interface Uint8Array {
  toBase64(): string;
  toHex(): string;
}

/** What the SDK does not show to JavaScript. */
declare module "mcp-xs/native" {
  /** Bytes from the platform's cryptographic random source. */
  export function randomBytes(count: number): ArrayBuffer;
  /** Makes `randomBytes` fit for keys without the radio. Call it before anything uses the radio or the ADC. */
  export function seedRandom(): void;
  /** Collects garbage, and gives the bytes of the XS heap. */
  export function heap(): { free: number; used: number };
  /** Collects garbage, and gives the free bytes that buffers can use: Infinity in a heap that grows. SDK builds only. */
  export function bufferRoom(): number;
  /** Writes to the console, in a release build too. It blocks until the hardware has taken the bytes. */
  export function writeConsole(bytes: ArrayBuffer | Uint8Array): void;
  /** Prepares the console for input. Throws where a debugger has its port. */
  export function openConsole(baud: number): void;
  /** Up to `most` bytes, 256 or fewer, if any have arrived. */
  export function readConsole(most: number): ArrayBuffer | undefined;
}

declare module "embedded:x-mcp-xs/resolve" {
  /** Looks up a host's address with the network's DNS server. It always calls back, and never at once. */
  export default function resolve(host: string, callback: (address: string | undefined) => void): void;
}
