// Decides whether the certificates that a server sent prove its name.
import Bin from "bin";
import { type Certificate, validityOf } from "./certificate";
import { isForHost } from "./host-name";
import { platformIssuersOf, resourcesFor } from "./platform-authorities";
import { hashBitsOf, isSignedBy } from "./signature";

const DIGITAL_SIGNATURE = 0x80;
const KEY_CERT_SIGN = 0x04;

/** Throws unless `sent[0]` is for `host`, and vouched for by `authority` or, without one, by the platform's. */
export function verifyChain(sent: readonly Certificate[], host: string, authority: Certificate | undefined): void {
  const path = pathOf(sent, authority);
  // From the top down, so that no key is computed with before it is trusted.
  for (let depth = path.length - 1; depth >= 0; depth--) {
    const certificate = path[depth];
    const issuer = path[depth + 1];
    if (issuer && !isSignedBy(issuer, hashBitsOf(certificate), certificate.signed, certificate.signature)) {
      throw new Error("a certificate's signature is not its issuer's");
    }
    const fault = faultOfDates(certificate) ?? faultOfUse(certificate, depth, !issuer);
    if (fault) throw new Error(`${depth > 0 ? "an issuer's" : "the server's"} certificate ${fault}`);
  }
  if (!isForHost(path[0], host)) throw new Error(`the certificate's subjectAltName does not match ${host}`);
}

/** From the server's certificate to a trusted one, going by names alone. The rest of what was sent is ignored. */
function pathOf(sent: readonly Certificate[], authority: Certificate | undefined): Certificate[] {
  const path = [sent[0]];
  if (authority && Bin.comp(authority.bytes, sent[0].bytes) === 0) return path;
  for (;;) {
    const last = path[path.length - 1];
    const trusted = (authority ? [authority] : platformIssuersOf(last)).find((one) => isNamedBy(last, one));
    if (trusted) return [...path, trusted];
    const next = sent.find((one) => !path.includes(one) && isNamedBy(last, one));
    if (next === undefined)
      throw new Error(authority ? "the certificate is not from the given authority" : advise(path));
    path.push(next);
  }
}

function isNamedBy({ issuer, issuerKeyId }: Certificate, { subject, keyId }: Certificate): boolean {
  return Bin.comp(issuer, subject) === 0 && (!issuerKeyId || !keyId || Bin.comp(issuerKeyId, keyId) === 0);
}

function advise(path: readonly Certificate[]): string {
  const [resource] = path.flatMap(resourcesFor);
  const other = resource ? `, or add the SDK's ${resource} to the manifest's resources` : "";
  return `the certificate's authority is unknown: give it as \`certificate\`${other}`;
}

function faultOfDates(certificate: Certificate): string | undefined {
  const { from, to } = validityOf(certificate);
  const now = Date.now();
  if (now >= from && now <= to) return undefined;
  return now < from ? "is not valid yet, or the device's date is not set" : "has expired";
}

function faultOfUse(certificate: Certificate, depth: number, isTrusted: boolean): string | undefined {
  const { keyUsage = 0xff, pathLength = isTrusted && certificate.isVersion1 ? Infinity : undefined } = certificate;
  if (certificate.hasUnknownRule) return "has name constraints or a critical extension that is not supported";
  if (certificate.notForServers) return "is not for TLS servers";
  if (depth === 0) return keyUsage & DIGITAL_SIGNATURE ? undefined : "is not for signing";
  if (pathLength === undefined || !(keyUsage & KEY_CERT_SIGN)) return "is not an authority's";
  return depth - 1 > pathLength ? "allows no chain this long" : undefined;
}
