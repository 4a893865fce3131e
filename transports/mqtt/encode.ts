// The packets that a client sends, in MQTT 5 and 3.1.1.
import { encodeText } from "../../src/engine";

/** A byte, a text that is written after its length, or bytes that are written as they are. */
export type Field = number | string | Uint8Array;

export const KEEP_ALIVE_PING = 0xc0;
export const DISCONNECT = 0xe0;
export const RETAIN = 1;
export const USER_PROPERTY = 0x26;

const CONNECT = 0x10;
const PUBLISH = 0x30;
const PUBACK = 0x40;
const SUBSCRIBE = 0x82;
const UNSUBSCRIBE = 0xa2;

/** The broker queues nothing for a device that is away, so no request runs late. */
const CLEAN_START = 0x02;
const RETAINED_WILL = 0x24;
const HAS_PASSWORD = 0x40;
const HAS_USERNAME = 0x80;

/** Maximum Packet Size, 1 MB. A request up to that is skipped and refused; a larger one would stall the rest. */
const LARGEST_PACKET: readonly number[] = Object.freeze([0x27, 0, 0x10, 0, 0]);

const QOS_1 = 0x01;
/** No Local, Retain As Published, and no retained messages on subscribing. */
const LIVE_FROM_OTHERS = 0x2c;

export interface Greeting {
  readonly clientId: string;
  readonly keepAliveSeconds: number;
  readonly willTopic: string;
  readonly will: string;
  readonly username?: string;
  readonly password?: string;
  readonly properties?: readonly Field[];
}

export function joinFields(fields: readonly Field[]): Uint8Array {
  const parts = fields.map((field): ArrayLike<number> =>
    typeof field === "string" ? textField(field) : typeof field === "number" ? [field] : field,
  );
  const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((at, part) => (bytes.set(part, at), at + part.length), 0);
  return bytes;
}

/** A text after its length in two bytes. */
export function textField(text: string): Uint8Array {
  const bytes = new Uint8Array(encodeText(`  ${text}`));
  const length = bytes.length - 2;
  bytes[0] = length >> 8;
  bytes[1] = length;
  return bytes;
}

function lengthSize(length: number): number {
  return length < 0x80 ? 1 : length < 0x4000 ? 2 : length < 0x200000 ? 3 : 4;
}

/** Writes a Variable Byte Integer, and returns where it ends. */
function putLength(bytes: Uint8Array, at: number, length: number): number {
  for (; length > 0x7f; length >>= 7) bytes[at++] = length | 0x80;
  bytes[at] = length;
  return at + 1;
}

function counted(fields: readonly Field[]): Uint8Array {
  const body = joinFields(fields);
  const bytes = new Uint8Array(lengthSize(body.length) + body.length);
  bytes.set(body, putLength(bytes, 0, body.length));
  return bytes;
}

export function packet(first: number, fields: readonly Field[] = []): Uint8Array {
  return joinFields([first, counted(fields)]);
}

/** Without a `willTopic` there is no will. */
export function connectPacket(v5: boolean, greeting: Partial<Greeting> & Omit<Greeting, `will${string}`>): Uint8Array {
  const { clientId, keepAliveSeconds, willTopic, will = "", password, properties = [] } = greeting;
  // MQTT 3.1.1 has no password without a user name.
  const username = greeting.username ?? (v5 || password === undefined ? undefined : "");
  const credentials = (username === undefined ? 0 : HAS_USERNAME) | (password === undefined ? 0 : HAS_PASSWORD);
  const testament = willTopic === undefined ? [] : [willTopic, will];
  const flags = CLEAN_START | (testament.length ? RETAINED_WILL : 0) | credentials;
  const head = ["MQTT", v5 ? 5 : 4, flags, keepAliveSeconds >> 8, keepAliveSeconds];
  const identity = v5 ? [counted([...LARGEST_PACKET, ...properties]), clientId, 0] : [clientId];
  const given = [username, password].filter((text) => text !== undefined);
  return packet(CONNECT, [...head, ...identity, ...testament, ...given]);
}

export function subscribePacket(v5: boolean, id: number, filters: readonly string[]): Uint8Array {
  const options = v5 ? QOS_1 | LIVE_FROM_OTHERS : QOS_1;
  return packet(SUBSCRIBE, [id >> 8, id, ...(v5 ? [0] : []), ...filters.flatMap((filter) => [filter, options])]);
}

/** MQTT 5 only. */
export function unsubscribePacket(id: number, filters: readonly string[]): Uint8Array {
  return packet(UNSUBSCRIBE, [id >> 8, id, 0, ...filters]);
}

export function acknowledgement(id: number): Uint8Array {
  return Uint8Array.of(PUBACK, 2, id >> 8, id);
}

/**
 * A PUBLISH at QoS 0 for a payload of `size` bytes, with room at its end for the first `room` of them.
 * `topic` is a joined field. `properties` is undefined in MQTT 3.1.1, and null for none.
 */
export function publishPacket(
  topic: Uint8Array,
  properties: Uint8Array | null | undefined,
  size: number,
  room: number,
): Uint8Array {
  const topicSize = topic.length;
  const extra = properties ? properties.length : 0;
  const head = properties === undefined ? topicSize : topicSize + lengthSize(extra) + extra;
  const bytes = new Uint8Array(1 + lengthSize(head + size) + head + room);
  bytes[0] = PUBLISH;
  const at = putLength(bytes, 1, head + size);
  bytes.set(topic, at);
  if (properties) bytes.set(properties, putLength(bytes, at + topicSize, extra));
  return bytes;
}
