// Checks signatures with the SDK's arithmetic, which is given only what it handles rightly.
import { Digest } from "crypt";
import ECDSA from "ecdsa";
import PKCS1 from "pkcs1_5";
import X509, { type EcKey, type RsaKey } from "x509";
import type { Certificate } from "./certificate";
import { Der, hexOf, malformed, SEQUENCE } from "./der";

type HashBits = 256 | 384 | 512;

const RSA_KEY = "06092a864886f70d0101010500";
const P256_KEY = "06072a8648ce3d020106082a8648ce3d030107";
const P384_KEY = "06072a8648ce3d020106052b81040022";

/** Whether `signature` is of `bytes`, by the key in `signer`. */
export function isSignedBy(signer: Certificate, bits: HashBits, bytes: Uint8Array, signature: Uint8Array): boolean {
  const digest = new Digest(`SHA${bits}`);
  digest.write(bytes);
  const key = keyOf(signer);
  return "curve" in key ? verifyEcdsa(key, digest.close(), signature) : verifyRsa(key, digest.close(), signature);
}

/** The hash of a certificate's signature. It throws for MD5, SHA-1 and what the SDK lacks. */
export function hashBitsOf({ algorithm }: Certificate): HashBits {
  // Each has RSA's identifier, and then ECDSA's.
  if (algorithm === "2a864886f70d01010b" || algorithm === "2a8648ce3d040302") return 256;
  if (algorithm === "2a864886f70d01010c" || algorithm === "2a8648ce3d040303") return 384;
  if (algorithm === "2a864886f70d01010d" || algorithm === "2a8648ce3d040304") return 512;
  throw new Error("a certificate is not signed by RSA PKCS #1 or ECDSA with SHA-256, SHA-384 or SHA-512");
}

function keyOf({ bytes, keyInfo }: Certificate): RsaKey | EcKey {
  const info = new Der(keyInfo);
  const kind = hexOf(info.take(SEQUENCE));
  const key = info.bits();
  const isPoint = (kind === P256_KEY && key.length === 65) || (kind === P384_KEY && key.length === 97);
  if (isPoint || (kind === RSA_KEY && isSoundRsa(new Der(key).enter()))) return X509.decodeSPKI(bytes);
  throw new Error("a certificate's key is not RSA of 2048 to 4096 bits, P-256 or P-384");
}

function isSoundRsa(numbers: Der): boolean {
  const modulusBits = BigInt.bitLength(numbers.natural());
  const exponent = numbers.natural();
  return modulusBits >= 2048 && modulusBits <= 4096 && exponent >= 3n && exponent <= 0xffffffffn;
}

/** The SDK's own `verify` ignores what follows the hash, so the whole block is compared. */
function verifyRsa(key: RsaKey, hash: ArrayBuffer, signature: Uint8Array): boolean {
  // The identifiers of SHA-256, SHA-384 and SHA-512 end in 1, 2 and 3.
  const scheme = new PKCS1(key, false, [2, 16, 840, 1, 101, 3, 4, 2, hash.byteLength / 16 - 1]);
  if (signature.length !== scheme.modulusSize) return false;
  const number = BigInt.fromArrayBuffer(signature.slice().buffer) as bigint;
  return number < key.modulus && scheme.rsa.process(number) === scheme.emsaEncode(hash, scheme.modulusSize - 1);
}

/** The SDK never returns from inverting zero, and neither pads a short number nor cuts a long hash. */
function verifyEcdsa({ pub, curve }: EcKey, hash: ArrayBuffer, signature: Uint8Array): boolean {
  const size = curve.orderSize;
  const numbers = new Der(signature).enter();
  const pair = new Uint8Array(2 * size);
  for (let end = size; end <= pair.length; end += size) {
    const number = numbers.natural();
    if (number === 0n || number >= curve.n) malformed();
    const bytes = new Uint8Array(ArrayBuffer.fromBigInt(number));
    pair.set(bytes, end - bytes.length);
  }
  numbers.end();
  return new ECDSA(pub, curve).verify(hash.slice(0, size), pair.buffer);
}
