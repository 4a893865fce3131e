// What mcconfig's type check needs beyond the SDK's own typings.

interface Uint8Array {
  toBase64(): string;
}

declare module "mcp-xs/native" {
  export function randomBytes(count: number): ArrayBuffer;
}
