// The SDK's TLS socket and cryptography, for which it has no typings.

declare module "embedded:io/socket/tcp/tls" {
  export default class TLS {
    constructor(options: {
      host: string;
      secure: object;
      TCP: { io: unknown };
      onReadable(bytes: number): void;
      onWritable(bytes: number): void;
      onError(): void;
    });
    read(count: number): ArrayBuffer;
    write(bytes: Uint8Array): number;
    close(): void;
  }
}

declare module "x509" {
  export interface RsaKey {
    readonly modulus: bigint;
  }
  export interface EcKey {
    readonly pub: object;
    readonly curve: { readonly n: bigint; readonly orderSize: number };
  }
  const X509: {
    decodeSPKI(certificate: Uint8Array): RsaKey | EcKey;
    decodeTBS(signed: Uint8Array): { validity: { from: number; to: number } };
  };
  export default X509;
}

declare module "pkcs1_5" {
  export default class PKCS1 {
    constructor(key: object, isPrivate: boolean, hashIdentifier: number[]);
    readonly modulusSize: number;
    readonly rsa: { process(number: bigint): bigint };
    emsaEncode(hash: ArrayBuffer, bytes: number): bigint;
  }
}

declare module "ecdsa" {
  export default class ECDSA {
    constructor(point: object, curve: object);
    verify(hash: ArrayBuffer, pair: ArrayBuffer): boolean;
  }
}

declare module "rng" {
  const RNG: { init(seed: ArrayBuffer): void };
  export default RNG;
}

declare module "bin" {
  /** `comp` gives 0 for the same bytes. */
  const Bin: { comp(one: ArrayBufferLike | Uint8Array, other: ArrayBufferLike | Uint8Array): number };
  export default Bin;
}
