import { Digest } from "crypt";

const BLOCK_BYTES = 64;
const INNER_PAD = 0x36363636;
const OUTER_PAD = 0x5c5c5c5c;

/** HMAC-SHA-256 (RFC 2104) under one key, on the platform's native digest. */
export class HmacSha256 {
  declare private readonly innerKey: ArrayBuffer;
  declare private readonly outerKey: ArrayBuffer;

  constructor(key: ArrayBuffer) {
    const block = new Uint8Array(BLOCK_BYTES);
    block.set(new Uint8Array(key.byteLength > BLOCK_BYTES ? digestAfter(key).close() : key));
    this.innerKey = padded(block.buffer, INNER_PAD);
    this.outerKey = padded(block.buffer, OUTER_PAD);
  }

  /** A digest to write the message to, and then to give to `finish`. */
  begin(): Digest {
    return digestAfter(this.innerKey);
  }

  finish(inner: Digest): ArrayBuffer {
    const outer = digestAfter(this.outerKey);
    outer.write(inner.close());
    return outer.close();
  }
}

function padded(block: ArrayBuffer, pad: number): ArrayBuffer {
  const words = new Int32Array(block.slice(0));
  for (let at = words.length - 1; at >= 0; at--) words[at] ^= pad;
  return words.buffer;
}

function digestAfter(first: ArrayBuffer): Digest {
  const digest = new Digest("SHA256");
  digest.write(first);
  return digest;
}
