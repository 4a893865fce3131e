import type { Peer } from "./peer";

/** What a client takes beyond its topic, and what an older client's session and notifications add. */
const PEER_BYTES = 384;
const SESSION_BYTES = 768;

/** The clients that have a call, an unsent message or a session. Any other is forgotten at once. */
export class Peers {
  /** The one that was heard from longest ago is first. */
  declare readonly list: Peer[];
  /** The last client, kept because it is likely to be the next. */
  declare last: Peer | undefined;
  declare private heldBytes: number;

  constructor() {
    this.list = [];
    this.last = undefined;
    this.heldBytes = 0;
  }

  /** The client with this reply topic, if it is known. It becomes the last. */
  recall(topic: string): Peer | undefined {
    const { last, list } = this;
    if (last?.topic === topic) return last;
    // Until now it could be found without being listed.
    if (last !== undefined) this.review(last);
    const at = list.findIndex((peer) => peer.topic === topic);
    if (at < 0) return undefined;
    list.push(...list.splice(at, 1));
    return (this.last = list[list.length - 1]);
  }

  /** Lists a client or forgets it, as it needs. Past the limit, the session that has been idle longest ends. */
  review(peer: Peer): void {
    const { list } = this;
    const needed = !peer.gone && (peer.open > 0 || peer.blocked === true || peer.session !== undefined);
    if (needed && !peer.listed) list.push(peer);
    else if (!needed && peer.listed) list.splice(list.indexOf(peer), 1);
    else if (!needed) return;
    peer.listed = needed;
    const { server } = peer;
    const bytes = list.reduce((sum, { topic, session }) => sum + topic.length * 2 + (session ? SESSION_BYTES : 0), 0);
    const held = bytes + list.length * PEER_BYTES;
    if (held !== this.heldBytes) server.hold(held - this.heldBytes);
    this.heldBytes = held;
    const sessions = list.filter(({ session }) => session !== undefined);
    if (sessions.length <= server.limits.maxStreams) return;
    const idle = sessions.find((other) => other !== peer && other.open === 0 && !other.blocked);
    if (idle !== undefined) this.dismiss(idle);
  }

  /** Ends all that a client has. */
  dismiss(peer: Peer): void {
    const { session, server, transport } = peer;
    if (this.last === peer) this.last = undefined;
    peer.hangUp();
    peer.abort();
    this.review(peer);
    if (session === undefined) return;
    server.endSession(session);
    transport.onSessionEnded?.(peer);
  }

  /** Every client, listed or not. */
  all(): Peer[] {
    const { last, list } = this;
    return last === undefined || last.listed ? [...list] : [...list, last];
  }
}
