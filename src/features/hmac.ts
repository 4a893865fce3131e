import { Digest } from "crypt";

const BLOCK_BYTES = 64;

/** HMAC-SHA-256 (RFC 2104) of a message in pieces, on the platform's native digest. */
export function hmacSha256(key: ArrayBuffer, pieces: Iterable<ArrayBuffer | Uint8Array>): ArrayBuffer {
  const block = new Uint8Array(BLOCK_BYTES);
  block.set(new Uint8Array(key.byteLength > BLOCK_BYTES ? digest([key]) : key));
  const inner = digest(pieces, padded(block, 0x36363636));
  return digest([inner], padded(block, 0x5c5c5c5c));
}

function padded(block: Uint8Array, pad: number): ArrayBuffer {
  const words = new Int32Array(block.slice().buffer);
  for (let at = 0; at < words.length; at++) words[at] ^= pad;
  return words.buffer;
}

function digest(pieces: Iterable<ArrayBuffer | Uint8Array>, first?: ArrayBuffer): ArrayBuffer {
  const sha = new Digest("SHA256");
  if (first) sha.write(first);
  for (const piece of pieces) sha.write(piece);
  return sha.close();
}
