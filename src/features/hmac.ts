import { Digest } from "crypt";

const BLOCK_BYTES = 64;
const INNER_PAD = 0x36363636;
const OUTER_PAD = 0x5c5c5c5c;

/** HMAC-SHA-256 (RFC 2104) of a message in pieces, on the platform's native digest. */
export class HmacSha256 {
  declare private readonly key: Uint8Array;
  declare private readonly inner: Digest;

  constructor(key: ArrayBuffer) {
    this.key = new Uint8Array(BLOCK_BYTES);
    this.key.set(new Uint8Array(key.byteLength > BLOCK_BYTES ? begin(key).close() : key));
    this.inner = begin(this.padded(INNER_PAD));
  }

  write(piece: ArrayBuffer | Uint8Array): void {
    this.inner.write(piece);
  }

  close(): ArrayBuffer {
    const outer = begin(this.padded(OUTER_PAD));
    outer.write(this.inner.close());
    return outer.close();
  }

  private padded(pad: number): ArrayBuffer {
    const words = new Int32Array((this.key.buffer as ArrayBuffer).slice(0));
    for (let at = words.length - 1; at >= 0; at--) words[at] ^= pad;
    return words.buffer;
  }
}

function begin(first: ArrayBuffer): Digest {
  const digest = new Digest("SHA256");
  digest.write(first);
  return digest;
}
