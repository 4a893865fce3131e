// What mcconfig's type check needs beyond the SDK's own typings.
/// <reference path="../src/native.d.ts" />
/// <reference path="../src/tls.d.ts" />
/// <reference path="../boards/plugins/native.d.ts" />

declare module "crypt" {
  interface Digest {
    write(bytes: ArrayBuffer | Uint8Array): void;
  }
}
