// RSASSA-PKCS1-v1_5 with SHA-256 (RFC 8017, 8.2.2), on the engine's BigInt. Verifying takes 17 multiplications, where a
// curve would take thousands.
import { encodeText } from "../../src/engine";
import { sha256 } from "../../src/features/digests";

/** The exponent is 65,537: this many squarings, and one more multiplication. */
const SQUARINGS = 16;
/** DER of the DigestInfo for SHA-256, up to the digest. */
const DIGEST_INFO = "3031300d060960864801650304020105000420";
const HEX = "0123456789abcdef";

/** Both the key and the signature are in hexadecimal. */
export function isSignedBy(key: string, text: string, signature: string): boolean {
  if (signature.length !== key.length) return false;
  const modulus = BigInt(`0x${key}`);
  let base: bigint;
  try {
    base = BigInt(`0x${signature}`);
  } catch {
    return false;
  }
  if (base >= modulus) return false;
  let power = base;
  for (let times = 0; times < SQUARINGS; times++) power = (power * power) % modulus;
  // The whole block is compared, so there is no padding to misread.
  return (power * base) % modulus === BigInt(`0x${encoded(text, key.length)}`);
}

function encoded(text: string, digits: number): string {
  let end = `00${DIGEST_INFO}`;
  for (const byte of new Uint8Array(sha256(encodeText(text)))) end += HEX[byte >> 4] + HEX[byte & 15];
  return `0001${end.padStart(digits - 4, "f")}`;
}
