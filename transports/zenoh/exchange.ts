import Time from "time";
import { decodeAscii, encodeText } from "../../src/engine";
import { invalidRequest } from "../../src/errors";
import type { JsonWriter } from "../../src/json/writer";
import type { Request } from "../../src/request";
import type { Server } from "../../src/server";
import { asSession } from "../../src/session";
import { EVENT } from "../../src/transport";
import type { Draft } from "../draft";
import { callerOf } from "../meta-token";
import { LISTEN_MS } from "../outbound";
import { isChunk } from "./address";
import type { Connection } from "./connection";
import { Outlet } from "./outlet";
import type { Range, Reader } from "./reader";
import type { ZenohTransport } from "./transport";
import { EVERY_REPLY } from "./wire";
import { endOfReplies, publication, reply } from "./writer";

/** Zenoh's own default. */
const DEFAULT_TIMEOUT_MS = 10_000;
const MAX_PARAMETER_BYTES = 256;

/** One query, and its replies. */
export class Exchange extends Outlet {
  declare id: number;
  /** Cleared when the last reply has gone. */
  declare open: boolean;
  /** When the querier stops waiting. It is set if the exchange outlasts the handling of its query. */
  declare due: number | undefined;
  declare private readonly timeoutMs: number;
  declare private readonly connection: Connection;
  /** The session that the query names. `initialize` changes `session`. */
  declare private sentSession: string | undefined;
  /** The key under which its notifications are published, if it is a listen whose client has an id. */
  declare private eventKey: Uint8Array | undefined;
  declare private isEvent: boolean | undefined;

  constructor(server: Server, transport: ZenohTransport, connection: Connection, query: Reader) {
    super(server, transport);
    this.open = true;
    this.due = this.sentSession = this.caller = undefined;
    this.id = query.id;
    this.connection = connection;
    this.timeoutMs = query.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    if (query.consolidation === EVERY_REPLY) return;
    this.replyOnly = true;
    // A list has to fit into one reply. The rest of it is left for what surrounds the entries.
    this.pageBytes = (this.wholeBytes * 3) >> 2;
  }

  /** Reads the selector's parameters, and returns whether the query is for this device. Throws if they are wrong. */
  readParameters(buffer: ArrayBuffer, [start, end]: Range): boolean {
    const text = end - start <= MAX_PARAMETER_BYTES ? decodeAscii(buffer, start, end) : undefined;
    if (text === undefined)
      throw invalidRequest(`the selector's parameters must be up to ${MAX_PARAMETER_BYTES} of ASCII`);
    const { transport } = this;
    // A client sends the same each time.
    if (text !== transport.lastParameters?.text) transport.lastParameters = parametersIn(text);
    const { client, session, boot } = transport.lastParameters;
    this.client = client;
    this.sentSession = session;
    return boot === undefined || boot === this.connection.boot;
  }

  override identify(message: Request, text: string): void {
    const caller = (this.caller = callerOf(message, text));
    if (this.sentSession === undefined) return;
    const session = (this.session = this.sentSession = asSession(this.sentSession, caller));
    if (session !== undefined && this.client !== undefined) this.transport.feed(this.client as string, session, caller);
  }

  override address(): string | undefined {
    return this.client as string | undefined;
  }

  override onListen(): void {
    // It ends before the query does, so that its end is heard.
    this.listenMs = Math.min(this.timeoutMs * 0.9, LISTEN_MS);
    if (this.client !== undefined) this.eventKey = this.transport.keyOf(`events/${this.client}/${this.id}`);
  }

  /** It has outlasted the handling of its query. */
  linger(): void {
    this.due = (Time.ticks + Math.min(this.timeoutMs, 1 << 30)) | 0;
    this.server.pollIn(this.timeoutMs);
  }

  /** Nobody waits for it any more. */
  expire(): void {
    this.finish();
    this.draft = undefined;
    this.hangUp();
  }

  override post(text: string, status: number, rest?: JsonWriter, topic?: unknown): void {
    if (!rest && status !== EVENT && !this.blocked && this.session === this.sentSession && this.open) {
      const connection = this.connection;
      if (connection.replyFrame.send(connection.zenoh, this.id, text)) {
        this.open = false;
        return this.due === undefined ? undefined : this.transport.release(this);
      }
    }
    this.connection.repeat = undefined;
    return super.post(text, status, rest, topic);
  }

  take(text: string, more: boolean, status: number): boolean {
    if (!this.open) return true;
    const isLast = !more && status !== EVENT;
    this.isEvent = status === EVENT;
    if (text !== "" || this.draft) this.sendPiece(text, more);
    if (isLast) this.finish();
    return !this.open || this.mayGoOn(this.connection);
  }

  sendSample(marker: number | undefined, pieces: Uint8Array[], size: number): void {
    const { session, eventKey } = this;
    if (this.isEvent && eventKey) return this.connection.zenoh.send(publication(eventKey, size, marker), pieces, size);
    // A query that is refused before its token is seen has no session, whichever it names.
    const begun = session && session !== this.sentSession ? new Uint8Array(encodeText(session)) : undefined;
    const head = reply(this.id, this.transport.keyOf("req"), size, marker, begun);
    return this.connection.zenoh.send(head, pieces, size);
  }

  /** A querier that keeps only the last reply would take the last part for the whole. */
  protected override sendParts(draft: Draft, more: boolean): void {
    if (!this.replyOnly) return super.sendParts(draft, more);
    const reason = `The reply is over ${this.wholeBytes} bytes and comes in parts. Query with the consolidation "none".`;
    const refusal = new Uint8Array(encodeText(draft.refusal(reason) ?? ""));
    this.draft = undefined;
    this.sendSample(undefined, [refusal], refusal.length);
    this.finish();
    if (more) this.skipMessage();
  }

  private finish(): void {
    if (!this.open) return;
    this.open = false;
    this.transport.release(this);
    this.connection.zenoh.send(endOfReplies(this.id));
  }
}

export interface Parameters {
  readonly text: string;
  readonly client: string | undefined;
  readonly session: string | undefined;
  readonly boot: string | undefined;
}

function parametersIn(text: string): Parameters {
  // Zenoh parts them with semicolons, and people with ampersands.
  const pairs = `;${text.replaceAll("&", ";")};`;
  const [client, session, boot] = [";client=", ";session=", ";boot="].map((start) => {
    const at = pairs.indexOf(start) + start.length;
    return at < start.length ? undefined : pairs.slice(at, pairs.indexOf(";", at));
  });
  if (client === undefined || isChunk(client)) return { text, client, session, boot };
  throw invalidRequest('"client" must be up to 64 ASCII characters, without /, *, $, ? and #');
}
