// The SDK's store: ca.ski lists key identifiers, and the Nth is that of caN.der, if the firmware has that resource.
import Bin from "bin";
import Resource from "Resource";
import { type Certificate, parseCertificate } from "./certificate";

const KEY_ID_BYTES = 20;

/** The resources that would hold a certificate's issuer. */
export function resourcesFor({ issuerKeyId }: Certificate): string[] {
  const index = new Resource("ca.ski");
  const names: string[] = [];
  for (let at = 0; issuerKeyId && at < index.byteLength; at += KEY_ID_BYTES) {
    if (Bin.comp(index.slice(at, at + KEY_ID_BYTES), issuerKeyId) === 0) names.push(`ca${at / KEY_ID_BYTES}.der`);
  }
  return names;
}

export function platformIssuersOf(certificate: Certificate): Certificate[] {
  return resourcesFor(certificate)
    .filter((name) => Resource.exists(name))
    .map((name) => parseCertificate(new Uint8Array(new Resource(name).slice(0))));
}
