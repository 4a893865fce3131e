import { Channel } from "../../src/channel";
import { OWN_CODES, RpcError } from "../../src/errors";
import type { JsonWriter } from "../../src/json/writer";
import type { Request } from "../../src/request";
import { EVENT } from "../../src/transport";
import { callerOf } from "../meta-token";
import type { Peer } from "./peer";
import { keyOf, Replays, type Run } from "./replays";
import type { MqttTransport } from "./transport";

const CONFLICT = 409;
const UNAVAILABLE = 503;

/** One message from a client, and all that goes back for it with its Correlation Data. */
export class Exchange extends Channel {
  declare readonly transport: MqttTransport;
  declare readonly carrier: Peer;
  declare readonly properties: Uint8Array | null;
  /** The client's session when the message came. `initialize` changes `session`. */
  declare private knownSession: string | undefined;

  constructor(peer: Peer, properties: Uint8Array | null) {
    super(peer.server, peer.transport);
    this.carrier = peer;
    this.properties = properties;
    this.session = this.knownSession = peer.session;
    this.caller = undefined;
    this.shared = true;
    peer.open++;
  }

  override identify(message: Request, text: string): void {
    this.caller = this.transport.trusted ? "broker" : callerOf(message, text);
  }

  override post(text: string, status: number, rest?: JsonWriter, topic?: unknown): void {
    const peer = this.carrier;
    if (this.session !== this.knownSession) peer.begin((this.knownSession = this.session!));
    if (text !== "") {
      if (peer.blocked || peer.draft !== undefined) peer.queue(this);
      super.post(text, status, rest, topic);
    }
    if (status !== EVENT && --peer.open === 0 && peer.listed) return peer.transport.peers.review(peer);
  }

  /** Gives up the message that has begun. */
  abort(): void {
    this.carrier.abandonDraft(this);
    this.skipMessage();
  }
}

/** A message that came at QoS 1, and so may come again. */
export class RepeatableExchange extends Exchange {
  declare private run: Run | undefined;
  /** Set if this is the repeat. */
  declare private original: Run | undefined;

  override identify(message: Request, text: string): void {
    // Only a caller with the token can read a reply that was kept, or push one out.
    super.identify(message, text);
    const replays = this.server.service(Replays);
    const key = keyOf(this.carrier.field, this.properties, message);
    this.original = replays.find(key);
    if (this.original === undefined) this.run = replays.begin(key);
    else throw new RpcError(OWN_CODES + CONFLICT, "The call already ran, and its reply was not kept", undefined, CONFLICT);
  }

  override post(text: string, status: number, rest?: JsonWriter, topic?: unknown): void {
    const { run, original } = this;
    if (original !== undefined) {
      // A call that still runs will answer for both.
      const reply = original.endedAt === undefined ? "" : original.reply;
      if (reply !== undefined) return super.post(reply, status);
    } else if (run !== undefined && status !== EVENT) {
      const replays = this.server.service(Replays);
      this.run = undefined;
      // A busy device has run nothing, so the client may try again. A notification has no reply to keep.
      if (status === UNAVAILABLE || (text === "" && status !== 200)) replays.forget(run);
      else replays.end(run, rest === undefined && text !== "" ? text : undefined);
    }
    return super.post(text, status, rest, topic);
  }
}
