import { account } from "../../src/held";
import type { Peer } from "./peer";

/** What a client takes beyond its topic, and what an older client's session and notifications add. */
const PEER_BYTES = 640;
const SESSION_BYTES = 512;

/** The clients that have a call, an unsent message or a session. Any other is forgotten at once. */
export class Peers {
  /** The one that was heard from longest ago is first. */
  declare readonly list: Peer[];
  /** The last client, kept until the next poll because it is likely to be the next. */
  declare last: Peer | undefined;
  declare heldBytes: number;

  constructor() {
    this.list = [];
    this.last = undefined;
    this.heldBytes = 0;
  }

  /** The client with this reply topic, if it is known. It becomes the last. */
  recall(topic: string): Peer | undefined {
    const { last, list } = this;
    if (last?.topic === topic) return last;
    this.forgetLast();
    const at = list.findIndex((peer) => peer.topic === topic);
    if (at < 0) return undefined;
    list.push(...list.splice(at, 1));
    return (this.last = list[list.length - 1]);
  }

  forgetLast(): void {
    const { last } = this;
    this.last = undefined;
    // Until now it could be found without being listed.
    if (last !== undefined) this.review(last);
  }

  /** Lists a client or forgets it, as it needs. Past the limit, the sessions that have been idle longest end. */
  review(peer: Peer): void {
    const needed = peer.open > 0 || peer.blocked === true || peer.session !== undefined;
    if (peer.gone) return;
    // Without a session it may still have asked for notifications.
    if (!needed && peer !== this.last) peer.server.hangUp(peer);
    if (!needed && !peer.listed) return;
    this.keep(peer, needed);
    const sessions = this.list.filter(({ session }) => session !== undefined);
    const excess = sessions.length - peer.server.limits.maxStreams;
    if (excess <= 0) return;
    const idle = sessions.filter((other) => other !== peer && other.open === 0 && !other.blocked);
    // The caller with the most gives way first, so that one agent's new sessions do not end another's only one.
    const countOf = ({ caller }: Peer): number => sessions.filter((other) => other.caller === caller).length;
    idle.sort((one, other) => countOf(other) - countOf(one) || sessions.indexOf(one) - sessions.indexOf(other));
    for (const other of idle.slice(0, excess)) this.dismiss(other);
  }

  /** Ends all that a client has. */
  dismiss(peer: Peer): void {
    const { session, server, transport } = peer;
    if (peer.gone) return;
    if (this.last === peer) this.last = undefined;
    peer.hangUp();
    peer.abort();
    this.keep(peer, false);
    if (session === undefined) return;
    server.endSession(session);
    transport.onSessionEnded?.(peer);
  }

  /** Every client, listed or not. */
  all(): Peer[] {
    const { last, list } = this;
    return last === undefined || last.listed ? [...list] : [...list, last];
  }

  private keep(peer: Peer, wanted: boolean): void {
    const { list } = this;
    if (wanted && !peer.listed) list.push(peer);
    else if (!wanted && peer.listed) list.splice(list.indexOf(peer), 1);
    peer.listed = wanted;
    const bytes = list.reduce((sum, other) => sum + bytesOf(other), 0);
    account(peer.server, this, bytes);
  }
}

function bytesOf({ topic, session }: Peer): number {
  return PEER_BYTES + topic.length * 2 + (session === undefined ? 0 : SESSION_BYTES);
}
