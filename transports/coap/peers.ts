import { busy } from "../../src/errors";
import type { Server } from "../../src/server";
import { elapsed } from "../../src/transport";
import { senderKey, type Sender } from "./ledger";

const PEER_BYTES = 320;
/** What a datagram that is kept takes beyond its bytes. */
export const DATAGRAM_BYTES = 128;
/** MAX_TRANSMIT_SPAN in units of `ackMs`: for so long a sender may repeat a request. */
const TRANSMIT_SPAN = 22.5;

/** An address and port from which the token has come. */
export class Peer implements Sender {
  declare readonly address: string;
  declare readonly port: number;
  declare readonly key: number;
  declare record: number;
  declare usedAt: number;
  /** How many of its exchanges are open. */
  declare open: number;
  declare session: string | undefined;
  /** Whose session it is. */
  declare caller: string | undefined;
  /** The last acknowledgement that ended an exchange, to send again if it was lost, and what it takes. */
  declare reply: ArrayBuffer | undefined;
  declare replyId: number;
  declare replyBytes: number;

  constructor(address: string, port: number) {
    this.address = address;
    this.port = port;
    this.key = senderKey(address, port);
    this.record = -1;
    this.open = this.replyBytes = 0;
    this.session = this.reply = undefined;
  }
}

/** The peers that are in use, and as many of the others as there is room for. */
export class Peers {
  declare private readonly server: Server;
  declare private readonly list: Peer[];
  declare private keptBytes: number;

  constructor(server: Server) {
    this.server = server;
    this.list = [];
    this.keptBytes = 0;
  }

  find(address: string, port: number): Peer | undefined {
    const { list } = this;
    for (let at = list.length - 1; at >= 0; at--) {
      const peer = list[at];
      if (peer.port === port && peer.address === address) return peer;
    }
  }

  /** Throws if every place is taken by a peer with an open exchange. */
  add(peer: Peer): void {
    const { server, list } = this;
    const { maxPeers, ackMs } = server.limits;
    if (list.length >= maxPeers) {
      const idle = list.filter(({ open }) => open === 0);
      const plain = idle.filter(({ session }) => session === undefined);
      if (idle.length === 0) throw busy(`${list.length} clients have requests in progress (maxPeers)`);
      this.remove(
        (plain.length ? plain : idle).reduce((one, other) => (elapsed(one.usedAt, other.usedAt) < 0 ? other : one)),
      );
    }
    list.push(peer);
    server.hold(PEER_BYTES);
    server.pollIn(ackMs * TRANSMIT_SPAN);
  }

  /** Keeps a reply for a duplicate. All together take an eighth of what may be held, and the oldest peers' go first. */
  keep(peer: Peer, id: number, reply: Uint8Array): void {
    const { server } = this;
    const size = DATAGRAM_BYTES + reply.length;
    const bytes = size - peer.replyBytes;
    peer.reply = reply.buffer as ArrayBuffer;
    peer.replyId = id;
    peer.replyBytes = size;
    server.hold(bytes);
    const most = server.limits.maxHeldBytes >> 3;
    if ((this.keptBytes += bytes) <= most) return;
    for (const other of this.list) if (other !== peer && this.keptBytes > most) this.forgetReplies(other);
  }

  poll(now: number): number {
    const keptMs = this.server.limits.ackMs * TRANSMIT_SPAN;
    let next = Infinity;
    for (const peer of [...this.list]) {
      const left = keptMs - elapsed(peer.usedAt, now);
      if (left <= 0 && peer.open === 0 && peer.session === undefined) this.remove(peer);
      else {
        if (left <= 0) this.forgetReplies(peer);
        next = Math.min(next, left > 0 ? left : keptMs);
      }
    }
    return next;
  }

  /** Frees all that is kept only for convenience. */
  shed(spared: Peer | undefined): void {
    for (const peer of [...this.list]) {
      if (peer.open === 0 && peer.session === undefined && peer !== spared) this.remove(peer);
      else this.forgetReplies(peer);
    }
  }

  close(): void {
    while (this.list.length) this.remove(this.list[0]);
  }

  private forgetReplies(peer: Peer): void {
    const bytes = peer.replyBytes;
    peer.reply = undefined;
    peer.replyBytes = 0;
    this.keptBytes -= bytes;
    if (bytes) this.server.hold(-bytes);
  }

  private remove(peer: Peer): void {
    this.list.splice(this.list.indexOf(peer), 1);
    this.forgetReplies(peer);
    this.server.hold(-PEER_BYTES);
    if (peer.session !== undefined) this.server.endSession(peer.session);
  }
}
