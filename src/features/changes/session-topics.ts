import type { Server } from "../../server";
import { isOfThisBoot, isSession } from "../../session";
import { TOPIC_BYTES, topicBytes } from "./listener";

export function bytesOf(topics: Iterable<string>): number {
  let bytes = TOPIC_BYTES * 3;
  for (const topic of topics) bytes += topicBytes(topic);
  return bytes;
}

/**
 * The resources that older clients have subscribed to. What a session from before a reboot subscribed to is lost,
 * and its client does not know to ask again, so it is told of every resource until it unsubscribes from one.
 */
export class SessionTopics {
  declare private readonly server: Server;
  /** For each session, or caller without one, the topics on which it differs from how it started. The least recently changed is first. */
  declare private readonly sessions: Map<string, string[]>;

  constructor(server: Server) {
    this.server = server;
    this.sessions = new Map();
  }

  get bytes(): number {
    let bytes = 0;
    for (const topics of this.sessions.values()) bytes += bytesOf(topics);
    return bytes;
  }

  isOlderThanBoot(session: string): boolean {
    return isSession(session) && !isOfThisBoot(session, this.server.sessions);
  }

  has(session: string, topic: string): boolean {
    return (this.sessions.get(session)?.includes(topic) ?? false) !== this.isOlderThanBoot(session);
  }

  set(session: string, topic: string, wanted: boolean): void {
    if (this.has(session, topic) === wanted) return;
    const before = this.sessions.get(session) ?? [];
    const topics = before.includes(topic) ? before.filter((other) => other !== topic) : [...before, topic];
    this.sessions.delete(session);
    if (topics.length) this.sessions.set(session, topics);
  }

  forget(session: string): void {
    this.sessions.delete(session);
  }

  /** Forgets the oldest session that is not in use, since clients seldom end theirs. Returns whether there was one. */
  forgetOne(inUse: (session: string) => boolean): boolean {
    for (const session of this.sessions.keys()) if (!inUse(session)) return this.sessions.delete(session);
    return false;
  }
}
