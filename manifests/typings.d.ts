// What mcconfig's type check needs beyond the SDK's own typings.

interface StringConstructor {
  fromArrayBuffer(buffer: ArrayBufferLike, byteOffset: number, byteLength: number): string;
}

interface Uint8Array {
  toBase64(): string;
}

declare module "mcp-xs/native" {
  export function randomBytes(count: number): ArrayBuffer;
}

declare module "crypt" {
  interface Digest {
    write(bytes: ArrayBuffer | Uint8Array): void;
  }
}
