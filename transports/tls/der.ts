// Reads DER. The SDK's readers believe every length, so they get nothing that has not passed through this one.
export const BOOLEAN = 0x01;
export const INTEGER = 0x02;
export const BIT_STRING = 0x03;
export const OCTET_STRING = 0x04;
export const OID = 0x06;
export const SEQUENCE = 0x30;

export function malformed(): never {
  throw new Error("a certificate or a signature is malformed");
}

/** For comparing identifiers. What is too long to be a known one gives "". */
export function hexOf(bytes: Uint8Array): string {
  return bytes.length > 32 ? "" : bytes.toHex();
}

/** Steps through elements that follow each other. */
export class Der {
  declare private readonly bytes: Uint8Array;
  declare private at: number;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
    this.at = 0;
  }

  /** The tag of the next element, or undefined at the end. */
  get tag(): number | undefined {
    return this.bytes[this.at];
  }

  /** The contents of the next element, which must have this tag. */
  take(tag = this.tag): Uint8Array {
    const { bytes } = this;
    let start = this.at + 2;
    if (start > bytes.length || this.tag !== tag) malformed();
    let length = bytes[start - 1];
    if (length === 0x81) length = bytes[start++];
    else if (length === 0x82) length = bytes[start++] * 256 + bytes[start++];
    else if (length >= 0x80) malformed();
    this.at = start + length;
    return this.at <= bytes.length ? bytes.subarray(start, this.at) : malformed();
  }

  optional(tag: number): Uint8Array | undefined {
    return this.tag === tag ? this.take(tag) : undefined;
  }

  /** The next sequence with its tag and length, as it is signed. */
  whole(): Uint8Array {
    const start = this.at;
    this.take(SEQUENCE);
    return this.bytes.subarray(start, this.at);
  }

  enter(tag = SEQUENCE): Der {
    return new Der(this.take(tag));
  }

  /** A bit string of whole bytes. */
  bits(): Uint8Array {
    const bytes = this.take(BIT_STRING);
    return bytes[0] === 0 ? bytes.subarray(1) : malformed();
  }

  /** An integer that is not negative, and no longer than a key. */
  natural(): bigint {
    const bytes = this.take(INTEGER);
    if (bytes.length > 1025) malformed();
    return bytes[0] < 0x80 ? (BigInt.fromArrayBuffer(bytes.slice().buffer) as bigint) : malformed();
  }

  end(): void {
    if (this.tag !== undefined) malformed();
  }
}
