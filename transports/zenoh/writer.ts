// The heads of Zenoh's network messages, as lists of bytes. A payload follows its head.
import {
  CARGO,
  DECLARE,
  EVERY_REPLY,
  EXTENDED,
  FLAG_5,
  FLAG_6,
  INTEREST,
  JSON_ENCODING,
  KEY,
  LOSSLESS,
  PUSH,
  PUT,
  QOS,
  QUERY,
  REPLY,
  REQUEST,
  RESPONSE,
  RESPONSE_FINAL,
  TIMEOUT,
} from "./wire";

/** The key's scope is one that this side declared, and it has a suffix. */
const OWN_SCOPE = FLAG_6;
const NAMED = FLAG_5;
/** Tokens that match a key, those of now and those to come. */
const PRESENT_AND_FUTURE = FLAG_5 | FLAG_6;
const MATCHING_TOKENS = 0x08 | 0x10 | NAMED | OWN_SCOPE;

export function withNumber(head: number[], value: number): number[] {
  for (; value > 0x7f; value = Math.floor(value / 0x80)) head.push((value & 0x7f) | 0x80);
  head.push(value);
  return head;
}

export function withBytes(head: number[], bytes: Uint8Array): number[] {
  withNumber(head, bytes.length);
  for (let at = 0; at < bytes.length; at++) head.push(bytes[at]);
  return head;
}

/** Declares a key, a subscriber, a queryable or a token, at a `scope` that was declared before and a `suffix`. */
export function declaration(what: number, id: number, scope: number, suffix?: Uint8Array): number[] {
  const flags = (suffix ? NAMED : 0) | (what === KEY ? 0 : OWN_SCOPE);
  const head = withNumber(withNumber([DECLARE | EXTENDED, QOS, LOSSLESS, what | flags], id), scope);
  return suffix ? withBytes(head, suffix) : head;
}

export function interestInTokens(id: number, key: Uint8Array): number[] {
  const head = withNumber([INTEREST | PRESENT_AND_FUTURE], id);
  head.push(MATCHING_TOKENS, 0);
  return withBytes(head, key);
}

/** A query that wants every reply. */
export function query(id: number, key: Uint8Array, parameters: Uint8Array, timeoutMs: number, size: number): number[] {
  const head = withNumber([REQUEST | NAMED | OWN_SCOPE | EXTENDED], id);
  head.push(0);
  withBytes(head, key).push(QOS | EXTENDED, LOSSLESS, TIMEOUT);
  withNumber(head, timeoutMs).push(QUERY | FLAG_5 | FLAG_6 | EXTENDED, EVERY_REPLY);
  withBytes(head, parameters).push(CARGO);
  withNumber(head, size + 1).push(JSON_ENCODING << 1);
  return head;
}

/** With a `marker` it is a part of a message. A router passes the key on as it is, so it has to be written whole. */
export function reply(id: number, key: Uint8Array, size: number, marker?: number, attachment?: Uint8Array): number[] {
  const head = withNumber([RESPONSE | NAMED | OWN_SCOPE | EXTENDED], id);
  head.push(0);
  withBytes(head, key).push(QOS, LOSSLESS, REPLY);
  return withPut(head, size, marker, attachment);
}

export function publication(key: Uint8Array, size: number, marker?: number): number[] {
  const head = withBytes([PUSH | NAMED | OWN_SCOPE | EXTENDED, 0], key);
  head.push(QOS, LOSSLESS);
  return withPut(head, size, marker, undefined);
}

export function endOfReplies(id: number): number[] {
  const head = withNumber([RESPONSE_FINAL | EXTENDED], id);
  head.push(QOS, LOSSLESS);
  return head;
}

function withPut(
  head: number[],
  size: number,
  marker: number | undefined,
  attachment: Uint8Array | undefined,
): number[] {
  const header = attachment ? PUT | EXTENDED : PUT;
  if (marker === undefined) head.push(header | FLAG_6, JSON_ENCODING << 1);
  else head.push(header);
  if (attachment) withBytes((head.push(CARGO), head), attachment);
  if (marker === undefined) return withNumber(head, size);
  withNumber(head, size + 1).push(marker);
  return head;
}
