// A signed plugin, format 1: a manifest and its signature, a line each, and then the code.
//
//   mcp-xs-plugin 1 NAME VERSION BUILT CODE-FORMAT CODE-BYTES CODE-SHA-256
//   SIGNATURE
import { checkIdentity } from "../../src/features/plugin";

const PACKAGE_FORMAT = 1;
const MAGIC = "mcp-xs-plugin";

/** Both lines, with a key of 4,096 bits. */
export const MAX_HEAD_BYTES = 1280;

export interface Release {
  readonly name: string;
  readonly version: string;
  /** When it was signed, in milliseconds since 1970. It orders the builds of one version. */
  readonly built: number;
}

export interface Manifest extends Release {
  readonly codeFormat: string;
  readonly codeBytes: number;
  /** In base64. */
  readonly codeDigest: string;
}

export function manifestLine({ name, version, built, codeFormat, codeBytes, codeDigest }: Manifest): string {
  return [MAGIC, PACKAGE_FORMAT, name, version, built, codeFormat, codeBytes, codeDigest].join(" ");
}

/** Throws unless the line is just what `manifestLine` writes. */
export function parseManifest(line: string): Manifest {
  const [magic, format, name = "", version = "", built, codeFormat, codeBytes, codeDigest] = line.split(" ", 8);
  if (magic !== MAGIC) throw new Error("it is no plugin package");
  if (format !== `${PACKAGE_FORMAT}`) throw new Error(`its format is not ${PACKAGE_FORMAT}, and needs a later mcp-xs`);
  checkIdentity(name, version);
  const manifest = { name, version, built: +built, codeFormat, codeBytes: +codeBytes, codeDigest };
  const isWhole = Number.isSafeInteger(manifest.built) && Number.isSafeInteger(manifest.codeBytes);
  if (isWhole && manifest.codeBytes > 0 && manifestLine(manifest) === line) return manifest;
  throw new Error("its manifest is damaged");
}

/** Throws unless the text is the modulus of a key of 2,048 to 4,096 bits, in hexadecimal. */
export function checkPublisher(key: unknown): void {
  const isHex = typeof key === "string" && [...key].every((digit) => "0123456789abcdef".includes(digit));
  if (isHex && [512, 768, 1024].includes(key.length) && key >= "8") return;
  throw new Error('plugins: a publisher must be a public key as "mcp-xs plugin keygen" writes it');
}

export function isOlder(one: Release, other: Release): boolean {
  const [own, others] = [one, other].map(({ version, built }) => [...version.split(".").map(Number), built]);
  const at = own.findIndex((number, place) => number !== others[place]);
  return at >= 0 && own[at] < others[at];
}
