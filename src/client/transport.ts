// The contract between the client and a transport. A transport frames and carries; the rules of MCP are the client's.
import type { Span } from "../json/cursor";
import type { Budget } from "./budget";
import type { Call } from "./call";

/** One message to the server, and the wait for what answers it. */
export interface Outgoing {
  /** Set for a request. */
  readonly id: number | undefined;
  readonly method: string | undefined;
  /** Undefined for an older server's stream of notifications, which over HTTP has to be asked for. */
  readonly body: ArrayBuffer | undefined;
  readonly version: string | undefined;
  /** The values that headers repeat, by the headers' names. */
  readonly mirrored: readonly (readonly [name: string, value: string])[];
  /**
   * Set if the reply is a list, which may then have any length. A transport that knows whose reply it is reading gives
   * this the bytes so far whenever they grow long. It takes the whole items out, and returns where the rest now ends.
   */
  readonly spill?: (start: Span) => number;
  /** For HTTP to set, before it hands over the reply. */
  status: number;
  /** The transport's own. */
  carrier: unknown;
  /** The message has been taken, or the stream is open. A request needs no such word. */
  accept(): void;
  /** Does nothing once the exchange is over. */
  fail(error: Error): void;
}

export interface Receiver extends Budget {
  /** Takes a whole message. `origin` is the exchange in whose response it came, where a transport knows that. */
  receive(message: Span, origin?: Outgoing): void;
  /** Fails the request that a message would have answered, if one of its `remains` shows the id. */
  refuse(error: Error, remains: readonly Span[]): void;
  /** The connection has ended, and with it every exchange and all that the server knew of this client. */
  lose(error: Error): void;
  /** Starts work of the transport's own, which ends at its deadline or when the client closes. */
  begin(ms: number): Call;
  /** Stops every call's clock while the user does something, for up to `answerMs`. */
  waitForUser<T>(ask: (call: Call) => T | Promise<T>): Promise<T>;
}

export interface ClientTransport {
  /** Set if each request has its own response, and headers. Then closing that response cancels it. */
  readonly isHttp?: boolean;
  /** Set if an older server may leave `server/discover` unanswered: how long to wait. */
  readonly probeMs?: number;
  /** Members for the `_meta` of every message. */
  readonly meta?: object;
  /** A number that changes whenever the credentials do. */
  readonly credentials?: number;
  /** Called once. It connects to nothing yet. */
  open(receiver: Receiver): void;
  /** Connects if it has to. It may throw. */
  send(message: Outgoing): void;
  /** The exchange is over. Unless it was `answered`, the server should learn that nobody waits. */
  release?(message: Outgoing, answered: boolean): void;
  close(): void | Promise<void>;
}
