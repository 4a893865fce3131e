// QoS 1 delivers at least once. A sender's second try reaches the device as a new packet, with another id and
// without the DUP flag, so a request is known again by its content.
import { Digest } from "crypt";
import Time from "time";
import { encodeText } from "../../src/engine";
import { shortened } from "../../src/features/digests";
import type { Span } from "../../src/json/cursor";
import type { Server, Service } from "../../src/server";
import { elapsed } from "../../src/transport";
import type { Peer } from "./peer";

/** Long enough for a sender to notice a dead connection, reconnect and send again. */
const REMEMBERED_MS = 120_000;
/** The records of each client that others do not push out. */
const OWN_RECORDS = 4;
const TAG_CHARS = 4;
const KEY_CHARS = 16;
/** A key, a tick count in base 36, and a space. */
const RECORD_CHARS = KEY_CHARS + 8;
/** What an entry of the map takes beyond its reply. */
const ENTRY_BYTES = 96;

function digestOf(size: number, topic: Uint8Array, correlation?: Uint8Array | null, request?: Uint8Array): string {
  const digest = new Digest("SHA256");
  digest.write(topic);
  if (correlation) digest.write(correlation);
  if (request) digest.write(request);
  return shortened(digest.close(), size);
}

/** A short digest of the reply topic, with which the keys of its requests begin. */
function tagOf(peer: Peer): string {
  return (peer.tag ??= digestOf(3, peer.field));
}

/** The client's tag, and then a digest of the whole request. */
export function keyOf(peer: Peer, correlation: Uint8Array | null, { buffer, start, end }: Span): string {
  return tagOf(peer) + digestOf(9, peer.field, correlation, new Uint8Array(buffer, start, end - start));
}

/** The last requests that came at QoS 1. They outlive a connection, as a sender's retries do. */
export class Replays implements Service {
  declare private readonly server: Server;
  /** The records of those that have ended, oldest first. As one string, each takes a sixth of an object's memory. */
  declare private ended: string;
  /** The replies that are kept, oldest first, and an empty one for each request that is still running. */
  declare private readonly replies: Map<string, string>;
  declare private replyBytes: number;
  declare private heldBytes: number;
  declare private readonly rememberedMs: number;

  constructor(server: Server) {
    this.server = server;
    this.rememberedMs = Math.min(REMEMBERED_MS, server.limits.duplicateMs);
    this.ended = "";
    this.replies = new Map();
    this.replyBytes = this.heldBytes = 0;
  }

  /** What to send for a repeat: its reply, "" while it runs, or null if none was kept. Undefined if it is new. */
  recall(key: string): string | null | undefined {
    return this.replies.get(key) ?? (this.ended.includes(key) ? null : undefined);
  }

  begin(key: string): void {
    this.replies.set(key, "");
  }

  end(key: string, reply: string | undefined): void {
    const { maxCalls, maxBodyBytes } = this.server.limits;
    if (!this.replies.has(key)) return;
    this.forget(key);
    if (this.ended.length >= maxCalls * OWN_RECORDS * RECORD_CHARS) this.drop(this.spareRecord());
    this.ended += `${key}${(Time.ticks >>> 0).toString(36).padStart(7, "0")} `;
    if (reply !== undefined && reply.length <= maxBodyBytes >> 3) {
      this.replies.set(key, reply);
      this.replyBytes += bytesOf(reply);
    }
    this.trim(maxBodyBytes >> 1);
    this.server.pollIn(this.rememberedMs);
  }

  /** Drops a reply, or a request that turned out not to run. */
  forget(key: string): void {
    const reply = this.replies.get(key);
    if (reply) this.replyBytes -= bytesOf(reply);
    this.replies.delete(key);
  }

  /** For a client that has started afresh, and will use its ids again. */
  forgetClient(peer: Peer): void {
    const start = tagOf(peer);
    for (const key of this.replies.keys()) if (key.startsWith(start)) this.forget(key);
    for (let at = 0; (at = this.ended.indexOf(start, at)) >= 0;) {
      if (at % RECORD_CHARS !== 0) at++;
      else this.drop(at);
    }
    this.trim(Infinity);
  }

  poll(now: number): number {
    let left = 0;
    while (this.ended !== "" && left <= 0) {
      left = this.rememberedMs - elapsed(parseInt(this.ended.slice(KEY_CHARS, RECORD_CHARS), 36), now);
      if (left <= 0) this.drop(0);
    }
    this.trim(Infinity);
    return left > 0 ? left : Infinity;
  }

  shed(): void {
    this.trim(0);
  }

  close(): void {
    this.ended = "";
    this.trim(0);
  }

  /** Where the oldest record is whose client has enough newer ones, or else the oldest. */
  private spareRecord(): number {
    const { ended } = this;
    for (let at = 0; at < ended.length; at += RECORD_CHARS) {
      const tag = ended.slice(at, at + TAG_CHARS);
      let newer = at;
      for (let left = OWN_RECORDS; left > 0 && newer >= 0; left--) newer = ended.indexOf(tag, newer + RECORD_CHARS);
      if (newer >= 0) return at;
    }
    return 0;
  }

  private drop(at: number): void {
    const { ended } = this;
    this.forget(ended.slice(at, at + KEY_CHARS));
    const newer = ended.slice(at + RECORD_CHARS);
    this.ended = at === 0 ? newer : ended.slice(0, at) + newer;
  }

  /** Keeps the newest replies that fit into `room`, and counts what is held. */
  private trim(room: number): void {
    for (const key of this.replies.keys()) {
      if (this.replyBytes <= room) break;
      if (this.replies.get(key) !== "") this.forget(key);
    }
    const bytes = this.replyBytes + this.ended.length;
    if (bytes !== this.heldBytes) this.server.hold(bytes - this.heldBytes);
    this.heldBytes = bytes;
  }
}

function bytesOf(reply: string): number {
  return ENTRY_BYTES + encodeText(reply).byteLength;
}
