// What an X.509 certificate says (RFC 5280), whether or not it is to be believed.
import X509 from "x509";
import { BIT_STRING, BOOLEAN, Der, hexOf, INTEGER, malformed, OCTET_STRING, OID, SEQUENCE } from "./der";

export interface Certificate {
  readonly bytes: Uint8Array;
  /** The part that `signature` is of. */
  readonly signed: Uint8Array;
  /** The identifier of the signature's algorithm, in hex. */
  readonly algorithm: string;
  readonly signature: Uint8Array;
  readonly issuer: Uint8Array;
  readonly subject: Uint8Array;
  readonly keyInfo: Uint8Array;
  /** Version 1 has no extensions, so it cannot say that it is an authority's. */
  readonly isVersion1: boolean;
  keyId?: Uint8Array;
  issuerKeyId?: Uint8Array;
  /** The elements of subjectAltName. */
  names?: Uint8Array;
  /** How many authorities may stand between this one and a server. Undefined if it is no authority. */
  pathLength?: number;
  /** The first byte of keyUsage. */
  keyUsage?: number;
  notForServers?: boolean;
  /** It restricts its use in a way that is not checked here. */
  hasUnknownRule?: boolean;
}

const VERSION = 0xa0;
const EXTENSIONS = 0xa3;
const KEY_IDENTIFIER = 0x80;
const SERVER_AUTH = "2b06010505070301";

export function parseCertificate(bytes: Uint8Array): Certificate {
  const outer = new Der(bytes).enter();
  const signed = outer.whole();
  const algorithm = hexOf(outer.enter().take(OID));
  const signature = outer.bits();
  outer.end();

  const fields = new Der(signed).enter();
  const version = fields.optional(VERSION);
  if (version && hexOf(version) !== "020102") malformed();
  fields.take(INTEGER);
  if (hexOf(fields.enter().take(OID)) !== algorithm) malformed();
  const issuer = fields.take(SEQUENCE);
  const dates = fields.enter();
  if (dates.take().length > 15 || dates.take().length > 15) malformed();
  const subject = fields.take(SEQUENCE);
  const keyInfo = fields.take(SEQUENCE);
  const certificate = { bytes, signed, algorithm, signature, issuer, subject, keyInfo, isVersion1: !version };
  if (version && fields.tag === EXTENSIONS) {
    for (const list = fields.enter(EXTENSIONS).enter(); list.tag !== undefined;)
      readExtension(certificate, list.enter());
  }
  fields.end();
  return certificate;
}

/** In milliseconds, as `Date.now()`. */
export function validityOf({ signed }: Certificate): { from: number; to: number } {
  return X509.decodeTBS(signed).validity;
}

function readExtension(certificate: Certificate, extension: Der): void {
  const id = hexOf(extension.take(OID));
  const critical = extension.optional(BOOLEAN)?.[0];
  const value = extension.enter(OCTET_STRING);
  switch (id) {
    case "551d0e": // subjectKeyIdentifier
      certificate.keyId = value.take(OCTET_STRING);
      break;
    case "551d23": // authorityKeyIdentifier
      certificate.issuerKeyId = value.enter().optional(KEY_IDENTIFIER);
      break;
    case "551d11": // subjectAltName
      certificate.names = value.take(SEQUENCE);
      break;
    case "551d13": // basicConstraints
      certificate.pathLength = pathLengthOf(value.enter());
      break;
    case "551d0f": // keyUsage
      certificate.keyUsage = value.take(BIT_STRING)[1] ?? 0;
      break;
    case "551d25": // extKeyUsage
      certificate.notForServers = !listsServers(value.enter());
      break;
    case "551d20": // certificatePolicies: any will do
      break;
    default:
      // nameConstraints binds even where it is not marked as critical.
      if (critical || id === "551d1e") certificate.hasUnknownRule = true;
  }
}

function pathLengthOf(constraints: Der): number | undefined {
  if (!constraints.optional(BOOLEAN)?.[0]) return undefined;
  return constraints.tag === INTEGER ? Number(constraints.natural()) : Infinity;
}

function listsServers(purposes: Der): boolean {
  while (purposes.tag !== undefined) if (hexOf(purposes.take(OID)) === SERVER_AUTH) return true;
  return false;
}
