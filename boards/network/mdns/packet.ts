// The DNS wire format (RFC 1035). A peer's names are compared where they lie, and never become strings.
import { encodeText } from "../../../src/engine";

export const A = 1;
export const PTR = 12;
export const TXT = 16;
export const SRV = 33;
export const NSEC = 47;
export const ANY = 255;
export const INTERNET = 1;

export const QUESTION = 0;
export const ANSWER = 1;
export const AUTHORITY = 2;
export const ADDITIONAL = 3;

const HEADER_BYTES = 12;
const POINTER = 0xc0;
const MAX_NAME_BYTES = 255;
/** With these two, the work for a packet is bounded however its pointers loop. */
const MAX_POINTERS = 8;
const MAX_ENTRIES = 96;
const SRV_FIXED_BYTES = 6;

/** Steps through the questions and records of a packet. It ends at the first that is malformed. */
export class Reader {
  section = QUESTION;
  type = 0;
  /** Without its top bit, which mDNS uses as a flag. */
  class = 0;
  ttl = 0;
  private readonly bytes: Uint8Array;
  private inSection = 0;
  private entries = 0;
  private nameAt = 0;
  private dataAt = 0;
  private end = HEADER_BYTES;

  constructor(packet: ArrayBuffer) {
    this.bytes = new Uint8Array(packet);
  }

  get id(): number {
    return this.word(0);
  }

  get isResponse(): boolean {
    return this.bytes[2] >= 0x80;
  }

  /** mDNS ignores any other operation, and any error. */
  get isStandard(): boolean {
    return this.bytes.length >= HEADER_BYTES && (this.word(2) & 0x780f) === 0;
  }

  next(): boolean {
    const { bytes } = this;
    for (; this.section <= ADDITIONAL && this.inSection === this.word(4 + this.section * 2); this.inSection = 0) {
      this.section++;
    }
    if (this.section > ADDITIONAL || this.entries++ >= MAX_ENTRIES) return false;
    this.inSection++;
    let at = (this.nameAt = this.end);
    while (bytes[at] > 0 && bytes[at] < 64) at += bytes[at] + 1;
    if (bytes[at] !== 0 && !(bytes[at++] >= POINTER)) return false;
    this.type = this.word(at + 1);
    this.class = this.word(at + 3) & 0x7fff;
    this.end = at + 5;
    if (this.section !== QUESTION) {
      this.ttl = this.word(at + 5) * 0x10000 + this.word(at + 7);
      this.dataAt = at + 11;
      this.end = this.dataAt + this.word(at + 9);
    }
    return this.end <= bytes.length;
  }

  /** Whether this entry has the name, which is given in wire format and lower case. */
  nameIs(name: Uint8Array): boolean {
    const { bytes } = this;
    for (let at = this.nameAt, from = 0, pointers = 0; pointers <= MAX_POINTERS;) {
      const length = bytes[at];
      if (length >= POINTER) {
        at = this.word(at) & 0x3fff;
        pointers++;
        continue;
      }
      if (length !== name[from++]) return false;
      if (length === 0) return true;
      for (const end = ++at + length; at < end; at++) {
        const byte = bytes[at];
        if ((byte >= 0x41 && byte <= 0x5a ? byte + 0x20 : byte) !== name[from++]) return false;
      }
    }
    return false;
  }

  /** This record's data, with the name of a PTR or SRV written out. Empty if that is malformed. */
  data(): Uint8Array {
    const { bytes, type, dataAt } = this;
    if (type !== PTR && type !== SRV) return bytes.subarray(dataAt, this.end);
    let size = type === SRV ? SRV_FIXED_BYTES : 0;
    const data = new Uint8Array(size + MAX_NAME_BYTES);
    data.set(bytes.subarray(dataAt, dataAt + size));
    for (let at = dataAt + size, pointers = 0; pointers <= MAX_POINTERS;) {
      const length = bytes[at];
      if (length >= POINTER) {
        at = this.word(at) & 0x3fff;
        pointers++;
        continue;
      }
      if (!(length < 64) || size + length >= data.length) break;
      data.set(bytes.subarray(at, (at += length + 1)), size);
      size += length + 1;
      if (length === 0) return data.subarray(0, size);
    }
    return data.subarray(0, 0);
  }

  /** Past the end it is 0. */
  private word(at: number): number {
    return (this.bytes[at] << 8) | this.bytes[at + 1];
  }
}

/** Room for all of the device's records, with the longest label and without compression. */
const MAX_PACKET_BYTES = 768;

/** Writes a packet, section after section. */
export class Writer {
  private readonly bytes = new Uint8Array(MAX_PACKET_BYTES);
  private length = 0;

  constructor(id: number, isResponse: boolean) {
    this.words(id, isResponse ? 0x8400 : 0, 0, 0, 0, 0);
  }

  question(name: Uint8Array, type: number, dnsClass: number): void {
    this.begin(QUESTION, name);
    this.words(type, dnsClass);
  }

  record(section: number, name: Uint8Array, type: number, dnsClass: number, ttl: number, data: Uint8Array): void {
    this.begin(section, name);
    this.words(type, dnsClass, 0, ttl, data.length);
    this.append(data);
  }

  finish(): Uint8Array {
    return this.bytes.subarray(0, this.length);
  }

  private begin(section: number, name: Uint8Array): void {
    this.bytes[5 + section * 2]++;
    this.append(name);
  }

  private append(bytes: Uint8Array): void {
    this.bytes.set(bytes, this.length);
    this.length += bytes.length;
  }

  private words(...words: number[]): void {
    for (const word of words) {
      this.bytes[this.length++] = word >> 8;
      this.bytes[this.length++] = word;
    }
  }
}

/** ASCII texts with their lengths before them: a name's labels if the last is empty, or a TXT record's data. */
export function counted(...texts: string[]): Uint8Array {
  const bytes = new Uint8Array(encodeText(`.${texts.join(".")}`));
  let at = 0;
  for (const { length } of texts) {
    bytes[at] = length;
    at += length + 1;
  }
  return bytes;
}
