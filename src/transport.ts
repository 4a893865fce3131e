// The contract between the core and a transport. A transport frames, addresses and reports who is asking;
// every rule of MCP is the core's.
import type { Channel } from "./channel";
import type { Server } from "./server";

/** The status of a message that does not end its exchange: a notification, or a request to the client. */
export const EVENT = 0;

/** The status of an exchange that has no reply, because the message was a notification or a response. */
export const ACCEPTED = 202;

export interface Transport {
  /** Set if its peer is at the other end of a cable, so that it needs neither a network nor a token. */
  readonly wired?: boolean;

  /** Set if its owner has left access to a broker's rules, so that it needs no token. */
  readonly trusted?: boolean;

  /** A password of its own, for `guard` to redact. */
  readonly secret?: string;

  /** How many clients are connected, on a transport that has connections. */
  readonly connectionCount?: number;

  /**
   * Starts serving. From now on the transport makes a `Channel` for each way back to a peer, and hands each
   * whole message to `receive` in dispatch.ts. Throws if it cannot start, or cannot start safely.
   */
  open(server: Server): void;

  /**
   * Does the work that is ready, and returns the milliseconds until it should be polled again, or Infinity.
   * A socket's event does that socket's share at once, and calls `server.pollIn` if it brings a deadline nearer.
   * `now` is a tick count that wraps: compare it with `elapsed`.
   */
  poll(now: number): number;

  /**
   * Sends a message, or with `more` a part of one. Parts of different messages never mix on a channel.
   * `status` is EVENT, or else the exchange ends with this message and it is the HTTP status that fits; the text is
   * empty when the exchange ends with nothing to say.
   *
   * The transport always takes the part. It returns false to get no other until it calls `channel.resume()`.
   */
  send(channel: Channel, text: string, more: boolean, status: number): boolean;

  /** Stops serving and frees everything. It may be called again. */
  close(): void;
}

/** What a transport with headers repeats from the message. The core checks that the two agree. */
export interface Mirror {
  readonly version: string | undefined;
  readonly method: string | undefined;
  readonly name: string | undefined;
  /** `Mcp-Param-*` values, by lower-case name without the prefix. */
  readonly params: ReadonlyMap<string, string> | undefined;
}

/** The milliseconds from one tick count to another, across the counter's wrap. */
export function elapsed(from: number, to: number): number {
  return (to - from) | 0;
}
