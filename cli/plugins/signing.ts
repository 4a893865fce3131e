// A publisher's key, and the packages that it signs.
import { createHash, createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import {
  checkPublisher,
  type Manifest,
  manifestLine,
  MAX_HEAD_BYTES,
  parseManifest,
} from "../../boards/plugins/package";
import { UserError } from "../errors";

export const KEY_FILE = "publisher.pem";
const PUBLIC_FILE = "publisher.ts";

export interface Package {
  manifest: Manifest;
  /** The manifest's line and the signature's. */
  head: string;
  code: Buffer;
}

/** As `publishers` takes it. */
export function publicKeyOf(key: KeyObject): string {
  const { n = "", e } = createPublicKey(key).export({ format: "jwk" });
  const modulus = Buffer.from(n, "base64url").toString("hex");
  checkPublisher(e === "AQAB" && modulus);
  return modulus;
}

/** Writes a new private key in `folder`, which git is told to ignore, and a module with the public one. */
export function writeNewKey(folder: string): { privateFile: string; publicFile: string } {
  const [privateFile, publicFile, ignores] = [KEY_FILE, PUBLIC_FILE, ".gitignore"].map((name) => join(folder, name));
  const taken = [privateFile, publicFile].find(existsSync);
  if (taken) throw new UserError(`${relative(".", taken)} exists, and devices may trust it. Move it away first.`);
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 3072 });
  const ignored = existsSync(ignores) ? readFileSync(ignores, "utf8") : "";
  if (!ignored.split(/\r?\n/).includes(KEY_FILE))
    appendFileSync(ignores, `${/(^|\n)$/.test(ignored) ? "" : "\n"}${KEY_FILE}\n`);
  writeFileSync(privateFile, privateKey.export({ type: "pkcs8", format: "pem" }), { mode: 0o600, flag: "wx" });
  writeFileSync(publicFile, `// The public half of ${KEY_FILE}.\nexport default "${publicKeyOf(privateKey)}";\n`);
  return { privateFile, publicFile };
}

export function readKey(file: string): KeyObject {
  const shown = relative(".", file);
  if (!existsSync(file)) {
    const remedy = existsSync(join(dirname(file), PUBLIC_FILE))
      ? "Give --key."
      : "Make one with: npx mcp-xs plugin keygen";
    throw new UserError(`there is no key at ${shown} to sign with. ${remedy}`);
  }
  try {
    const key = createPrivateKey(readFileSync(file, "utf8").replace(/^\ufeff/, ""));
    publicKeyOf(key);
    return key;
  } catch {
    throw new UserError(
      `${shown} must be an RSA private key of 2,048, 3,072 or 4,096 bits, in PEM without a passphrase.`,
    );
  }
}

export function signPackage(about: Omit<Manifest, "codeBytes" | "codeDigest">, code: Buffer, key: KeyObject): Package {
  const manifest = { ...about, codeBytes: code.length, codeDigest: createHash("sha256").update(code).digest("base64") };
  const line = manifestLine(manifest);
  return { manifest, head: `${line}\n${sign("sha256", Buffer.from(line), key).toString("hex")}\n`, code };
}

export function packageBytes({ head, code }: Package): Buffer {
  return Buffer.concat([Buffer.from(head), code]);
}

/** Only the device can tell whether it trusts the signature. */
export function parsePackage(bytes: Buffer): Package {
  const [head = "", line = ""] = /^(.*)\n.*\n/.exec(bytes.toString("latin1", 0, MAX_HEAD_BYTES)) ?? [];
  try {
    if (/^mcp-xs-plugin .*\r\n/.test(bytes.toString("latin1", 0, MAX_HEAD_BYTES)))
      throw new Error("its line endings have been changed. Copy it as a binary file");
    return { manifest: parseManifest(line), head, code: bytes.subarray(head.length) };
  } catch (error) {
    throw new UserError((error as Error).message);
  }
}
