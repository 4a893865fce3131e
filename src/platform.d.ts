// What device code may import from its platform: a board's SDK or one of the desktop hosts.
/// <reference path="../node_modules/@moddable/typings/xs.d.ts" />
/// <reference path="../node_modules/@moddable/typings/timer.d.ts" />
/// <reference path="../node_modules/@moddable/typings/time.d.ts" />
/// <reference path="../node_modules/@moddable/typings/text/decoder.d.ts" />
/// <reference path="../node_modules/@moddable/typings/embedded_io/_common.d.ts" />
/// <reference path="../node_modules/@moddable/typings/embedded_io/socket/tcp.d.ts" />
/// <reference path="../node_modules/@moddable/typings/embedded_io/socket/listener.d.ts" />
/// <reference path="../node_modules/@moddable/typings/embedded_io/socket/udp.d.ts" />

interface StringConstructor {
  fromArrayBuffer(buffer: ArrayBufferLike, byteOffset: number, byteLength: number): string;
}

interface Uint8ArrayConstructor {
  fromBase64(text: string): Uint8Array;
}

interface Uint8Array {
  toBase64(): string;
}

/** What the SDK does not show to JavaScript. */
declare module "mcp-xs/native" {
  /** Bytes from the platform's cryptographic random source. */
  export function randomBytes(count: number): ArrayBuffer;
  /** Makes `randomBytes` fit for keys without the radio. Call it before anything uses the radio or the ADC. */
  export function seedRandom(): void;
  /** Collects garbage, and gives the bytes of the XS heap. */
  export function heap(): { free: number; used: number };
  /** Writes to the console, in a release build too. It blocks until the hardware has taken the bytes. */
  export function writeConsole(bytes: ArrayBuffer | Uint8Array): void;
  /** Prepares the console for input. Throws where a debugger has its port. */
  export function openConsole(baud: number): void;
  /** Up to `most` bytes, 256 or fewer, if any have arrived. */
  export function readConsole(most: number): ArrayBuffer | undefined;
}

/** The part of ECMA-419's Wi-Fi interface that is used. */
declare module "embedded:network/interface/wifi" {
  export default class WiFi {
    constructor(options: { onChanged(property: string): void });
    readonly connection: number;
    readonly address: string | undefined;
    readonly MAC: string | undefined;
    readonly RSSI: number | undefined;
    configure(options: { hostname: string }): void;
    connect(options: { SSID: string; password?: string }): void;
    disconnect(): void;
  }
}

declare module "embedded:x-mcp-xs/resolve" {
  /** Looks up a host's address with the network's DNS server. It always calls back, and never at once. */
  export default function resolve(host: string, callback: (address: string | undefined) => void): void;
}

/** The process's standard input and output, shaped like an ECMA-419 serial port. */
declare module "mcp-xs/standard-io" {
  export default class StandardIO {
    constructor(options: {
      /** `bytes` is all that can be read now. Called when more has arrived. */
      onReadable(bytes: number): void;
      /** `bytes` is all that can be written now. Called once after opening, then when room has come free. */
      onWritable(bytes: number): void;
      /** Input has ended and all of it has been read. Writing still works. */
      onEnd(): void;
    });
    read(count: number): ArrayBuffer;
    write(bytes: ArrayBuffer | Uint8Array): void;
    /** What was written still goes out. */
    close(): void;
  }
}

/** The SDK's native digests. The desktop hosts have only SHA-256. */
declare module "crypt" {
  export class Digest {
    constructor(type: "SHA256");
    write(bytes: ArrayBuffer | Uint8Array): void;
    close(): ArrayBuffer;
  }
}

/** The SDK's TLS socket. Its typings leave out the TCP class that it is built on. */
declare module "embedded:io/socket/tcp/tls" {
  export default class TLS {
    constructor(options: { host: string; secure: object; TCP: { io: unknown }; onWritable(bytes: number): void });
    read(count: number): ArrayBuffer;
    write(bytes: Uint8Array): number;
    close(): void;
  }
}
