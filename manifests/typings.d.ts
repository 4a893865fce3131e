// What mcconfig's type check needs beyond the SDK's own typings.
/// <reference path="../boards/plugins/native.d.ts" />

interface StringConstructor {
  fromArrayBuffer(buffer: ArrayBufferLike, byteOffset: number, byteLength: number): string;
}

interface Uint8ArrayConstructor {
  fromBase64(text: string): Uint8Array;
}

interface Uint8Array {
  toBase64(): string;
}

declare module "mcp-xs/native" {
  export function randomBytes(count: number): ArrayBuffer;
  export function seedRandom(): void;
  export function heap(): { free: number; used: number };
  export function writeConsole(bytes: ArrayBuffer | Uint8Array): void;
  export function openConsole(baud: number): void;
  export function readConsole(most: number): ArrayBuffer | undefined;
}

declare module "embedded:x-mcp-xs/resolve" {
  export default function resolve(host: string, callback: (address: string | undefined) => void): void;
}

declare module "crypt" {
  interface Digest {
    write(bytes: ArrayBuffer | Uint8Array): void;
  }
}

declare module "embedded:io/socket/tcp/tls" {
  export default class TLS {
    constructor(options: { host: string; secure: object; TCP: { io: unknown }; onWritable(bytes: number): void });
    read(count: number): ArrayBuffer;
    write(bytes: Uint8Array): number;
    close(): void;
  }
}
