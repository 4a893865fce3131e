// The fields of the packets that a broker sends.
import { decodeAscii } from "../../src/engine";
import { USER_PROPERTY } from "./encode";

export const CONNACK = 2;
export const PUBLISH = 3;
export const SUBACK = 9;
export const UNSUBACK = 11;
export const PINGRESP = 13;
export const DISCONNECTED = 14;

const RESPONSE_TOPIC = 0x08;
export const CORRELATION_DATA = 0x09;
const SUBSCRIPTION_IDENTIFIER = 0x0b;
const SERVER_KEEP_ALIVE = 0x13;
const MAXIMUM_PACKET_SIZE = 0x27;

/** The size of each property's value, by identifier: bytes, `s` after a length, `p` for a pair, `-` for no property. */
const VALUE_SIZES = "-14s----ss-v-----4s2-ss141s-s--s-22211p4111";

/** A packet's body, read from the front. After a read past its end, `at` is beyond `end`. */
export class Body {
  declare readonly bytes: Uint8Array;
  declare readonly buffer: ArrayBuffer;
  declare at: number;
  declare readonly end: number;
  /** Texts are empty if they are not ASCII. */
  declare responseTopic: string | undefined;
  /** The whole Correlation Data property, to be sent back as it is. */
  declare correlation: Uint8Array | null;
  declare keepAliveSeconds: number | undefined;
  declare maxPacketBytes: number | undefined;
  /** The value of the User Property that was asked for. */
  declare userValue: string | undefined;

  constructor(bytes: Uint8Array, start: number, end: number) {
    this.bytes = bytes;
    this.buffer = bytes.buffer as ArrayBuffer;
    this.at = start;
    this.end = end;
    this.correlation = null;
  }

  byte(): number {
    return this.bytes[this.at++];
  }

  twoBytes(): number {
    const bytes = this.bytes;
    const at = (this.at += 2);
    return (bytes[at - 2] << 8) | bytes[at - 1];
  }

  text(): string {
    const size = this.twoBytes();
    const end = (this.at += size);
    return end > this.end ? "" : (decodeAscii(this.buffer, end - size, end) ?? "");
  }

  /** Reads MQTT 5's properties, keeping those that matter here. */
  properties(userName: string | undefined): void {
    const end = this.length() + this.at;
    while (this.at < end && end <= this.end) {
      const start = this.at++;
      const id = this.bytes[start];
      if (id === RESPONSE_TOPIC) this.responseTopic = this.text();
      else if (id === CORRELATION_DATA)
        this.correlation = this.bytes.slice(start, (this.at = this.twoBytes() + this.at));
      else if (id === SERVER_KEEP_ALIVE) this.keepAliveSeconds = this.twoBytes();
      else if (id === MAXIMUM_PACKET_SIZE) this.maxPacketBytes = this.twoBytes() * 0x10000 + this.twoBytes();
      else if (id === SUBSCRIPTION_IDENTIFIER) this.length();
      else if (id !== USER_PROPERTY) this.skip(VALUE_SIZES[id]);
      else if (this.text() === userName) this.userValue = this.text();
      else this.skip("s");
    }
    if (this.at !== end) this.at = this.end + 1;
  }

  private length(): number {
    let length = 0;
    for (let shift = 0, byte = 0x80; byte > 0x7f && shift <= 21; shift += 7) {
      byte = this.bytes[this.at++];
      length |= (byte & 0x7f) << shift;
    }
    return length;
  }

  private skip(size: string | undefined): void {
    const count = size === "s" ? this.twoBytes() : Number(size);
    this.at = count >= 0 ? this.at + count : this.end + 1;
  }
}

/** Why a broker refused or ended a connection, for the codes of both versions that an owner can act on. */
export function reasonFor(code: number): string {
  if (code === 4 || code === 0x86) return "wrong user name or password";
  if (code === 5 || code === 0x87) return "not authorized; check the user name, the password and the access rules";
  if (code === 2 || code === 0x85) return "the client id is not allowed; set clientId";
  if (code === 1 || code === 0x84) return "it lacks this version of MQTT";
  if (code === 0x8e) return "another device has the same name";
  if (code === 0x9a) return "it keeps no retained messages, which presence needs";
  return `reason code ${code}`;
}
