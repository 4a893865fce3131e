// Checks what a TLS 1.2 server says in the clear (RFC 5246, 7.3): each message, in order, and who signed them.
import { joinBytes } from "../../src/engine";
import { type Certificate, parseCertificate } from "./certificate";
import { verifyChain } from "./chain";
import { isSignedBy } from "./signature";

const SERVER_HELLO = 2;
const CERTIFICATE = 11;
const KEY_EXCHANGE = 12;
const CERTIFICATE_REQUEST = 13;
const HELLO_DONE = 14;

const TLS_1_2 = 0x0303;
const ECDHE_ECDSA_AES_128_GCM = 0xc02b;
const ECDHE_RSA_AES_128_GCM = 0xc02f;
/** A named curve, P-256, and a point of 65 bytes. */
const P256_POINT = 0x03001741;
const RSA_SHA256 = 0x0401;
const ECDSA_SHA256 = 0x0403;
/** Each item of a list costs some hundred bytes, however short it is. */
const MAX_CERTIFICATES = 6;
const MAX_AUTHORITY_NAMES = 32;

/** A number of `size` bytes, high byte first. */
export function numberAt(bytes: Uint8Array, at: number, size: number): number {
  let number = 0;
  for (const byte of part(bytes, at, size)) number = number * 256 + byte;
  return number;
}

function part(bytes: Uint8Array, at: number, size: number): Uint8Array {
  if (at + size > bytes.length) throw new Error("the server's handshake is malformed");
  return bytes.subarray(at, at + size);
}

/** The bytes that follow a length of `size` bytes. */
function vectorAt(bytes: Uint8Array, at: number, size: number): Uint8Array {
  return part(bytes, at + size, numberAt(bytes, at, size));
}

/** The vectors in the one at `at`. */
function listAt(bytes: Uint8Array, at: number, size: number, most: number): Uint8Array[] {
  const list = vectorAt(bytes, at, size);
  const items: Uint8Array[] = [];
  for (let next = 0; next < list.length; next += size + items[items.length - 1].length) {
    if (items.push(vectorAt(list, next, size)) > most) throw new Error(`the server lists over ${most} certificates`);
  }
  return items;
}

export class Greeting {
  declare private readonly host: string;
  declare private readonly authority: Uint8Array | undefined;
  /** The client's, and then the server's after it. */
  declare private randoms: Uint8Array;
  declare private leaf: Certificate | undefined;
  declare private last: number;

  constructor(host: string, authority: Uint8Array | undefined, clientRandom: Uint8Array) {
    this.host = host;
    this.authority = authority;
    this.randoms = clientRandom;
    this.last = 0;
  }

  /** The server has shown a good certificate, and signed its half of the key with it. */
  get done(): boolean {
    return this.last === HELLO_DONE;
  }

  /** Throws unless the message is the right one, and right. */
  check(type: number, body: Uint8Array): void {
    const { last } = this;
    if (type === SERVER_HELLO && last === 0) this.checkHello(body);
    else if (type === CERTIFICATE && last === SERVER_HELLO) this.checkCertificates(body);
    else if (type === KEY_EXCHANGE && last === CERTIFICATE) this.checkKeyExchange(body);
    else if (type === CERTIFICATE_REQUEST && last === KEY_EXCHANGE) this.checkRequest(body);
    else if (type !== HELLO_DONE || (last !== KEY_EXCHANGE && last !== CERTIFICATE_REQUEST)) {
      throw new Error("the server's handshake is out of order");
    }
    this.last = type;
  }

  private checkHello(body: Uint8Array): void {
    if (numberAt(body, 0, 2) !== TLS_1_2) throw new Error("the server does not speak TLS 1.2");
    this.randoms = joinBytes(this.randoms, part(body, 2, 32));
    const suite = numberAt(body, 35 + vectorAt(body, 34, 1).length, 2);
    if (suite !== ECDHE_ECDSA_AES_128_GCM && suite !== ECDHE_RSA_AES_128_GCM) {
      throw new Error("the server chose a cipher other than ECDHE with AES-128-GCM");
    }
  }

  private checkCertificates(body: Uint8Array): void {
    const sent = listAt(body, 0, 3, MAX_CERTIFICATES).map(parseCertificate);
    if (sent.length === 0) throw new Error("the server sent no certificate");
    verifyChain(sent, this.host, this.authority && parseCertificate(this.authority));
    // A copy, so that the rest of the chain is let go.
    this.leaf = parseCertificate(sent[0].bytes.slice());
  }

  /** The SDK skips the signature if it does not know its algorithm. */
  private checkKeyExchange(body: Uint8Array): void {
    if (numberAt(body, 0, 4) !== P256_POINT) throw new Error("the server's key exchange is not on P-256");
    const share = part(body, 0, 4 + 65);
    const scheme = numberAt(body, share.length, 2);
    const signature = vectorAt(body, share.length + 2, 2);
    const isKnown = scheme === RSA_SHA256 || scheme === ECDSA_SHA256;
    if (!isKnown || !isSignedBy(this.leaf!, 256, joinBytes(this.randoms, share), signature)) {
      throw new Error("the server's key exchange is not signed with its certificate's key");
    }
    this.leaf = undefined;
  }

  /** The SDK answers that it has no certificate, but first copies each name. */
  private checkRequest(body: Uint8Array): void {
    const algorithmsAt = 1 + vectorAt(body, 0, 1).length;
    const namesAt = algorithmsAt + 2 + vectorAt(body, algorithmsAt, 2).length;
    listAt(body, namesAt, 2, MAX_AUTHORITY_NAMES);
  }
}
