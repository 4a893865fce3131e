import { createHash, type Hash } from "node:crypto";

/** The Digest class of the SDK's crypt module. */
export class Digest {
  readonly #hash: Hash;

  constructor(type: "SHA256") {
    this.#hash = createHash(type);
  }

  write(bytes: ArrayBuffer | Uint8Array): void {
    this.#hash.update(new Uint8Array(bytes));
  }

  close(): ArrayBuffer {
    return new Uint8Array(this.#hash.digest()).buffer;
  }
}
