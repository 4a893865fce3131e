// SHA-256 of texts and values.
import { Digest } from "crypt";
import { encodeBase64, encodeText } from "../engine";
import type { OpenJson } from "../json/read";
import type { JsonWriter } from "../json/writer";

/** The first bytes of a digest as base64. With a multiple of 3 there is no padding. */
export function shortened(digest: ArrayBuffer, bytes: number): string {
  return encodeBase64(new Uint8Array(digest, 0, bytes));
}

export function sha256(bytes: ArrayBuffer): ArrayBuffer {
  const digest = new Digest("SHA256");
  digest.write(bytes);
  return digest.close();
}

export function digestOfText(text: string, bytes: number): string {
  const digest = new Digest("SHA256");
  digest.write(encodeText(text));
  return shortened(digest.close(), bytes);
}

export function digestOfJson(writer: JsonWriter, bytes: number): string {
  return shortened(writeJson(new Digest("SHA256"), writer).close(), bytes);
}

export function writeJson(digest: Digest, writer: JsonWriter): Digest {
  while (!writer.done) digest.write(encodeText(writer.next()));
  return digest;
}

/** A client may write the same arguments in another order when it retries. */
export function sortNames(root: OpenJson): OpenJson {
  for (const pending = [root]; pending.length;) {
    const value = pending.pop();
    if (value instanceof Map) {
      for (const name of [...value.keys()].sort()) {
        const member = value.get(name)!;
        value.delete(name);
        value.set(name, member);
      }
    }
    if (typeof value !== "object" || value === null) continue;
    for (const member of value.values()) if (typeof member === "object") pending.push(member);
  }
  return root;
}
