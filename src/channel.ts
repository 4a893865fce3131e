import { describe, toRpcError, type RpcError } from "./errors";
import { weigh } from "./json/weigh";
import type { JsonWriter } from "./json/writer";
import { STREAM_BYTES } from "./limits";
import type { Request } from "./request";
import type { Server } from "./server";
import { EVENT, type Mirror, type Transport } from "./transport";

/** A message that waits for its turn, or for the peer to read on. */
export interface Outgoing {
  /** The whole message, or the part of it that is next. */
  text: string;
  /** What writes the rest. */
  readonly rest: JsonWriter | undefined;
  readonly status: number;
  readonly topic: unknown;
  heldBytes: number;
}

const OUTGOING_BYTES = 128;

function resumeAndPoll(channel: Channel): void {
  channel.resume();
  channel.server.pollIn(0);
}

/** One way back to a peer: an HTTP connection, or a whole stdio stream. It queues what the peer has yet to take. */
export abstract class Channel {
  // Fields that each request reads are defined, since XS searches every prototype for a missing one. The others are
  // only declared, so that they take no slot until they are set.
  declare readonly server: Server;
  declare readonly transport: Transport;
  /** Who the credential says is asking. */
  declare caller: string | undefined;
  /** The session of a client from before 2026. `initialize` sets it. */
  session: string | undefined;
  mirror: Mirror | undefined;
  /** Set when the peer can take nothing but the reply. */
  declare replyOnly: boolean | undefined;
  /** The most bytes of entries in a page of a list, on a transport whose messages have to be small. */
  declare pageBytes: number | undefined;
  /** How long a `subscriptions/listen` lasts, on a transport that cannot tell when a client has gone. */
  declare listenMs: number | undefined;
  /** Set when every exchange of a client shares this channel. */
  declare shared: boolean | undefined;
  /** Who is at the other end, where each exchange has its own channel. Only the same client can cancel its calls. */
  declare client: object | string | undefined;
  /** Set while the transport wants nothing more. */
  blocked: boolean | undefined;
  /** The channel that this one's replies travel on, if it is not a transport's own. */
  declare readonly carrier: Channel | undefined;
  /** Set when the peer will send no more, though it may still read. */
  declare inputEnded: boolean | undefined;
  /** Set once the peer has gone. */
  declare gone: boolean | undefined;
  private outbox: Outgoing[] | undefined;

  constructor(server: Server, transport: Transport) {
    this.server = server;
    this.transport = transport;
  }

  /** The transport's own channel, on which this one's messages travel. */
  get root(): Channel {
    return this.carrier?.root ?? this;
  }

  /** The channel that the message came in on: a batch's, for one of its messages. */
  get origin(): Channel {
    return this;
  }

  /** Whether all that the peer sent has been handled, on a transport where its input can end. */
  get drained(): boolean {
    return false;
  }

  /** Where the peer is, as far as the transport can tell. It is no credential. */
  address?(): string | undefined;

  /** Sets `caller` from a parsed message, on a transport that has no header for a credential. Throws to refuse it. */
  identify?(message: Request, text: string): void;

  /** Takes the progress of a call in place of a notification. */
  onProgress?(progress: number, total: number | undefined, message: string | undefined): void;

  /** Takes a call's questions to its client in place of the revision's own way. */
  ask?(question: unknown): Promise<unknown>;

  /** Drops the peer, because a message that has begun cannot be finished. */
  abstract abort(): void;

  /** It now carries a `subscriptions/listen`. */
  onListen?(): void;

  /** Shows a peer with an open stream that the server is alive, on a transport that needs it. */
  keepAlive?(): void;

  /** Sends a message, with `rest` if `text` is only its start. It replaces a waiting one of the same `topic`. */
  post(text: string, status: number, rest?: JsonWriter, topic?: unknown): void {
    if (this.blocked || this.outbox || rest) {
      return this.enqueue({ text, rest, status, topic, heldBytes: 0 });
    }
    if (!this.transport.send(this, text, false, status)) this.blocked = true;
  }

  /** Sends a value as JSON. Throws, with nothing sent, if its first piece cannot be written. */
  postValue(value: unknown, status: number, topic?: unknown): void {
    const writer = this.server.writerOf(value);
    const text = writer.next();
    return this.post(text, status, writer.done ? undefined : writer, topic);
  }

  /** Sends a notification. For a peer that is behind, the newest of a topic is kept; those of none may be dropped. */
  notify(method: string, params: object | undefined, topic?: unknown): void {
    if (this.replyOnly) return;
    const { heldBytes, limits } = this.server;
    if (this.root.blocked && topic === undefined && heldBytes > limits.maxHeldBytes >> 1) return;
    const writer = this.server.writerOf({ jsonrpc: "2.0", method, params });
    const text = writer.next(true);
    if (writer.done) return this.post(text, EVENT, undefined, topic);
    // This may run deep within a handler, so the rest is written from a job of its own.
    const root = this.root;
    if (!root.blocked) {
      root.blocked = true;
      Promise.resolve(root).then(resumeAndPoll);
    }
    return this.post(text, EVENT, writer, topic);
  }

  /** Ends an exchange with an error. `id` is JSON, and is left out when the request's could not be read. */
  refuse(error: RpcError, id?: unknown): void {
    const { code, message, data } = error;
    this.postValue({ jsonrpc: "2.0", id, error: { code, message, data } }, error.status);
  }

  /** The transport can take more. */
  resume(): void {
    if (this.gone) return;
    this.blocked = false;
    if (this.outbox) this.flush(this.outbox);
  }

  /** The peer has gone: what was running for it is cancelled, and what waited for it is dropped. */
  hangUp(): void {
    const outbox = this.outbox;
    this.outbox = undefined;
    this.gone = this.blocked = true;
    if (outbox) for (const message of outbox.splice(0)) this.drop(message);
    this.server.hangUp(this);
  }

  protected drop(message: Outgoing): void {
    message.rest?.abandon();
    this.server.hold(-message.heldBytes);
  }

  /** Counts a message that has to wait against the memory held for peers. */
  protected charge(message: Outgoing): void {
    const { limits } = this.server;
    const rest = message.rest
      ? weigh(message.rest.value, limits.maxBodyBytes * 2) + limits.pieceChars * 4 + STREAM_BYTES
      : 0;
    message.heldBytes = OUTGOING_BYTES + message.text.length + rest;
    this.server.hold(message.heldBytes);
  }

  private enqueue(message: Outgoing): void {
    if (this.gone) return this.drop(message);
    const idle = !this.outbox;
    const outbox = (this.outbox ??= []);
    if (message.topic !== undefined) {
      // The first in line may have begun, unless it is whole.
      const stale = outbox.findIndex((other, at) => other.topic === message.topic && (at > 0 || !other.rest));
      if (stale >= 0) this.drop(outbox.splice(stale, 1)[0]);
    }
    outbox.push(message);
    if (idle) this.flush(outbox);
    if (outbox.includes(message)) this.charge(message);
  }

  private flush(outbox: Outgoing[]): void {
    while (outbox.length && !this.blocked) {
      const message = outbox[0];
      const { text, rest } = message;
      const more = rest !== undefined && !rest.done;
      if (!more) this.drop(outbox.shift()!);
      if (!this.transport.send(this, text, more, message.status)) this.blocked = true;
      if (!more || message !== outbox[0]) continue;
      try {
        message.text = rest.next();
      } catch (thrown) {
        this.server.log?.(`A result failed after its start was sent: ${describe(thrown)}`);
        this.abort();
        // Where the channel lives on, the client would wait for this reply until its own time-out.
        const isReply = rest.id || Array.isArray(rest.value);
        if (!this.gone && isReply) this.refuse(toRpcError(describe(thrown)), rest.id);
        return;
      }
    }
    // A message that was skipped from within `send` may have made way for another outbox.
    if (!outbox.length && this.outbox === outbox) this.outbox = undefined;
  }

  /** Gives up on the message that has begun, for a transport that can end it and go on. */
  protected skipMessage(): void {
    this.drop(this.outbox!.shift()!);
    this.flush(this.outbox!);
  }
}
