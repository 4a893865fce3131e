import { Channel } from "../../src/channel";
import { alreadyRan, OWN_CODES, RpcError } from "../../src/errors";
import type { JsonWriter } from "../../src/json/writer";
import type { Request } from "../../src/request";
import { ACCEPTED, EVENT } from "../../src/transport";
import { callerOf } from "../meta-token";
import type { Peer } from "./peer";
import { keyOf, Replays } from "./replays";
import type { MqttTransport } from "./transport";

const FORBIDDEN = 403;
const CONFLICT = 409;
const UNAVAILABLE = 503;

/** One message from a client, and all that goes back for it with its Correlation Data. */
export class Exchange extends Channel {
  declare readonly transport: MqttTransport;
  declare readonly carrier: Peer;
  declare readonly properties: Uint8Array | null;
  /** Cleared by its reply. An error follows that, if the reply fails after its start. */
  declare protected open: boolean;
  /** The client's session when the message came. `initialize` changes `session`. */
  declare private knownSession: string | undefined;

  constructor(peer: Peer, properties: Uint8Array | null) {
    super(peer.server, peer.transport);
    this.carrier = peer;
    this.properties = properties;
    this.session = this.knownSession = peer.session;
    this.caller = undefined;
    this.shared = true;
    this.open = true;
    peer.open++;
  }

  override identify(message: Request, text: string): void {
    const caller = (this.caller = this.transport.trusted ? "broker" : callerOf(message, text));
    // Anyone can name another client's reply topic, and would have a result of its own choosing sent there.
    if ((this.carrier.caller ?? caller) !== caller) {
      throw new RpcError(OWN_CODES + FORBIDDEN, "Forbidden: this reply topic is another agent's");
    }
  }

  override address(): string {
    return this.carrier.topic;
  }

  override post(text: string, status: number, rest?: JsonWriter, topic?: unknown): void {
    const peer = this.carrier;
    if (this.session !== this.knownSession) peer.begin((this.knownSession = this.session!), this.caller);
    if (text !== "") {
      if (peer.blocked || peer.draft !== undefined) peer.queue(this);
      super.post(text, status, rest, topic);
    }
    if (status === EVENT || !this.open) return;
    this.open = false;
    if (--peer.open === 0 && peer.listed) return peer.transport.peers.review(peer);
  }

  /** Gives up the message that has begun. */
  abort(): void {
    this.carrier.abandonDraft(this);
    this.skipMessage();
  }
}

/** A message that came at QoS 1, and so may come again. */
export class RepeatableExchange extends Exchange {
  /** Set while its request runs. */
  declare private key: string | undefined;
  /** Set if this is the repeat, and the first reply is at hand or still to come. */
  declare private firstReply: string | undefined;

  override identify(message: Request, text: string): void {
    // Only a caller with the token can read a reply that was kept, or push one out.
    super.identify(message, text);
    const replays = this.server.service(Replays);
    const key = keyOf(this.carrier, this.properties, message);
    const known = replays.recall(key);
    if (known === undefined) return replays.begin((this.key = key));
    this.firstReply = known ?? undefined;
    throw alreadyRan(CONFLICT);
  }

  override post(text: string, status: number, rest?: JsonWriter, topic?: unknown): void {
    const { key, firstReply } = this;
    if (firstReply !== undefined) return super.post(firstReply, status);
    if (key !== undefined && status !== EVENT) {
      const replays = this.server.service(Replays);
      this.key = undefined;
      // A busy device has run nothing, so the client may try again. A notification has no reply to keep.
      if (status === UNAVAILABLE || status === ACCEPTED) replays.forget(key);
      else replays.end(key, rest === undefined && text !== "" ? text : undefined);
    }
    return super.post(text, status, rest, topic);
  }
}
