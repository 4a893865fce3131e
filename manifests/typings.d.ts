// What mcconfig's type check needs beyond the SDK's own typings.
/// <reference path="../src/native.d.ts" />
/// <reference path="../boards/plugins/native.d.ts" />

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
