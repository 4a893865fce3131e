// The datagrams of RFC 7252, with the options of RFC 7641 and RFC 7959. No I/O.
import { decodeLoosely } from "../../src/engine";

export const CONFIRMABLE = 0;
export const NON_CONFIRMABLE = 1;
export const ACKNOWLEDGEMENT = 2;
export const RESET = 3;

// A code is its class times 32, plus its detail.
export const EMPTY = 0;
export const GET = 1;
export const POST = 2;
export const LAST_METHOD = 31;
export const CHANGED = 0x44;
export const CONTENT = 0x45;
export const CONTINUE = 0x5f;
export const BAD_REQUEST = 0x80;
const BAD_OPTION = 0x82;
export const NOT_FOUND = 0x84;
export const METHOD_NOT_ALLOWED = 0x85;
const NOT_ACCEPTABLE = 0x86;
export const INCOMPLETE = 0x88;
export const TOO_LARGE = 0x8d;
export const UNSUPPORTED_FORMAT = 0x8f;
export const SERVER_ERROR = 0xa0;
export const UNAVAILABLE = 0xa3;
const NO_PROXY = 0xa5;

const URI_HOST = 3;
export const ETAG = 4;
export const OBSERVE = 6;
const URI_PORT = 7;
const URI_PATH = 11;
export const CONTENT_FORMAT = 12;
const URI_QUERY = 15;
const ACCEPT = 17;
export const BLOCK2 = 23;
export const BLOCK1 = 27;
const PROXY_URI = 35;
const PROXY_SCHEME = 39;
export const SIZE1 = 60;
const REQUEST_TAG = 292;

export const LINK_FORMAT = 40;
export const JSON_FORMAT = 50;

// A block option is its number times 16, plus MORE, plus the exponent of its size.
export const MORE = 8;
export const EXPONENT = 7;
export const LARGEST_EXPONENT = 6;

/** An option that the message does not have. */
export const ABSENT = -1;

const PAYLOAD_MARK = 0xff;
const MAX_OPTIONS = 24;
const MAX_SEGMENT_BYTES = 16;

/** What a UDP socket reads. */
export type Datagram = ArrayBuffer & { readonly address: string; readonly port: number };

export interface Message {
  readonly type: number;
  readonly code: number;
  readonly id: number;
  readonly token: Uint8Array;
  path: string;
  format: number;
  observe: number;
  block1: number;
  block2: number;
  /** Where the payload starts. ABSENT if the message is malformed. */
  start: number;
  /** The response code that one of the options calls for. */
  refusal: number;
  size1?: number;
  /** A digest of the Request-Tag of RFC 9175, which tells one upload from another. */
  tag?: number;
}

export function blockBytes(block: number): number {
  return 16 << (block & EXPONENT);
}

export function blockOffset(block: number): number {
  return (block >> 4) * blockBytes(block);
}

/** The response code that means the same as an HTTP status. */
export function codeOf(status: number): number {
  return (Math.floor(status / 100) << 5) | (status % 100);
}

/** Reads a datagram. It is undefined if it has no header of this version, and so must be ignored. */
export function decode(buffer: ArrayBuffer): Message | undefined {
  const bytes = new Uint8Array(buffer);
  const end = buffer.byteLength;
  const first = bytes[0];
  if (end < 4 || first >> 6 !== 1) return undefined;
  const tokenBytes = first & 15;
  const fits = tokenBytes <= 8 && 4 + tokenBytes <= end;
  const message: Message = {
    type: (first >> 4) & 3,
    code: bytes[1],
    id: (bytes[2] << 8) | bytes[3],
    token: new Uint8Array(buffer, 4, fits ? tokenBytes : 0),
    path: "",
    format: ABSENT,
    observe: ABSENT,
    block1: ABSENT,
    block2: ABSENT,
    start: ABSENT,
    refusal: 0,
  };
  if (fits && (message.code !== EMPTY || end === 4)) readOptions(message, buffer, bytes, 4 + tokenBytes, end);
  return message;
}

function readOptions(message: Message, buffer: ArrayBuffer, bytes: Uint8Array, at: number, end: number): void {
  for (let option = 0, count = 0; at < end; count++) {
    const head = bytes[at++];
    if (head === PAYLOAD_MARK) {
      if (at === end) return;
      break;
    }
    let delta = head >> 4;
    let length = head & 15;
    if (delta === 15 || length === 15 || count === MAX_OPTIONS) return;
    if (delta > 12) delta = delta === 13 ? 13 + bytes[at++] : 269 + (bytes[at++] << 8) + bytes[at++];
    if (length > 12) length = length === 13 ? 13 + bytes[at++] : 269 + (bytes[at++] << 8) + bytes[at++];
    const next = at + length;
    // Negated, since a length that lies past the end is NaN.
    if (!(next <= end)) return;
    option += delta;
    if (option === URI_PATH) {
      const segment = length > MAX_SEGMENT_BYTES ? undefined : decodeLoosely(buffer, at, next);
      message.path += "/" + (segment ?? "?");
    } else {
      let value = 0;
      if (length <= 8) while (at < next) value = (value << 8) + (value >>> 24) + bytes[at++];
      if (option === CONTENT_FORMAT && length <= 2) message.format = value;
      else takeOption(message, option, value, length, delta === 0);
    }
    at = next;
  }
  message.start = at;
}

function takeOption(message: Message, option: number, value: number, length: number, repeated: boolean): void {
  const isNumber = length <= 3 && !repeated;
  if (option === OBSERVE && isNumber) message.observe = value;
  else if ((option === BLOCK1 || option === BLOCK2) && isNumber) {
    if ((value & EXPONENT) > LARGEST_EXPONENT) message.refusal = BAD_REQUEST;
    else if (option === BLOCK1) message.block1 = value;
    else message.block2 = value;
  } else if (option === ACCEPT && isNumber) {
    if (value !== (message.code === GET ? LINK_FORMAT : JSON_FORMAT)) message.refusal = NOT_ACCEPTABLE;
  } else if (option === SIZE1 && length <= 4) message.size1 = value >>> 0;
  else if (option === REQUEST_TAG) message.tag = value;
  else if (option === PROXY_URI || option === PROXY_SCHEME) message.refusal = NO_PROXY;
  // An odd number marks an option that may not be ignored.
  else if (option & 1 && option !== URI_HOST && option !== URI_PORT && option !== URI_QUERY)
    message.refusal = BAD_OPTION;
}

/** Appends an option whose value is a number, and returns the option. They must rise: `last` is the one before. */
export function addOption(options: number[], last: number, option: number, value: number): number {
  const delta = option - last;
  const length = value > 0xffffff ? 4 : value > 0xffff ? 3 : value > 0xff ? 2 : value > 0 ? 1 : 0;
  if (delta < 13) options.push((delta << 4) | length);
  else options.push(0xd0 | length, delta - 13);
  for (let shift = length * 8 - 8; shift >= 0; shift -= 8) options.push((value >> shift) & 0xff);
  return option;
}

/** The bytes of a single option. */
export function optionOf(option: number, value: number): number[] {
  const options: number[] = [];
  addOption(options, 0, option, value);
  return options;
}

/** Content-Format 50 alone. */
export const JSON_OPTIONS: readonly number[] = Object.freeze([(CONTENT_FORMAT << 4) | 1, JSON_FORMAT]);

/** Writes a datagram. `options` are their bytes, from `addOption`. */
export function encode(
  type: number,
  code: number,
  id: number,
  token?: Uint8Array,
  options?: readonly number[],
  payload?: Uint8Array,
): Uint8Array {
  const tokenBytes = token === undefined ? 0 : token.length;
  const optionBytes = options === undefined ? 0 : options.length;
  const payloadBytes = payload === undefined ? 0 : payload.length;
  let at = 4 + tokenBytes;
  const bytes = new Uint8Array(at + optionBytes + (payloadBytes && payloadBytes + 1));
  bytes[0] = 0x40 | (type << 4) | tokenBytes;
  bytes[1] = code;
  bytes[2] = id >> 8;
  bytes[3] = id;
  if (tokenBytes) bytes.set(token!, 4);
  for (let index = 0; index < optionBytes; index++) bytes[at++] = options![index];
  if (payloadBytes) {
    bytes[at] = PAYLOAD_MARK;
    bytes.set(payload!, at + 1);
  }
  return bytes;
}

export function sameBytes(one: Uint8Array, other: Uint8Array): boolean {
  let at = one.length;
  if (at !== other.length) return false;
  while (at-- > 0) if (one[at] !== other[at]) return false;
  return true;
}

const ROOMS = Object.freeze(Array.from({ length: 13 }, (_, headBytes) => " ".repeat(headBytes + 3)));

/** Spaces for a header and token of `headBytes`, Content-Format and the payload's mark, to put before a text. */
export function roomForHead(headBytes: number): string {
  return ROOMS[headBytes];
}

/** Fills that room, making `reply` the 2.05 in the acknowledgement of `request`. It saves XS a copy of the payload. */
export function acknowledgeIn(reply: Uint8Array, request: ArrayBuffer, headBytes: number): void {
  reply.set(new Uint8Array(request, 0, headBytes));
  reply[0] = 0x40 | (ACKNOWLEDGEMENT << 4) | (headBytes - 4);
  reply[1] = CONTENT;
  reply[headBytes] = (CONTENT_FORMAT << 4) | 1;
  reply[headBytes + 1] = JSON_FORMAT;
  reply[headBytes + 2] = PAYLOAD_MARK;
}
