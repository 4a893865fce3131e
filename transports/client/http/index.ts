// mcp-xs/client-http: Streamable HTTP, with replies as JSON or as events.
import { badReply, httpError, unreachable } from "../../../src/client/errors";
import type { ClientTransport, Outgoing, Receiver } from "../../../src/client/transport";
import { quote } from "../../../src/errors";
import { base64Header } from "../../../src/negotiation";
import { isHeaderName, isPrintable } from "../../../src/spelling";
import { checkCharacters } from "../../../src/token";
import { MODERN } from "../../../src/versions";
import type { Dial } from "../../outbound";
import { Agent } from "./agent";
import { headerOf, mediaTypeOf, type HttpRequest } from "./connection";
import { parseUrl, type Url } from "./url";

/** What one request has tried, to get past refusals. It starts empty. */
export interface Attempts {
  count?: number;
  refreshed?: boolean;
  asked?: boolean;
}

/** The source of the tokens for one server. */
export interface Authorizer {
  readonly token: string | undefined;
  /** Counts the changes of `token`. */
  readonly changes: number;
  /** Gets a token in place of the one that was refused with this WWW-Authenticate, or rejects. */
  renew(status: number, challenge: string, refused: string | undefined, attempts: Attempts): Promise<void>;
}

export type Auth = (agent: Agent, server: Url) => Authorizer;

export interface HttpClientOptions {
  readonly url: string;
  /** A bearer token. It goes to the origin of `url` and to no other. */
  readonly token?: string;
  /** In place of `token`: `oauth()` from "mcp-xs/client-oauth". */
  readonly auth?: Auth;
  /** For `https://`: `tls()` from "mcp-xs/client-tls". */
  readonly tls?: Dial;
  /** More headers for the server, such as an API key. */
  readonly headers?: Readonly<Record<string, string>>;
  /** How long an unused connection is kept. Keep it below the server's own time. The default is 4000. */
  readonly keepAliveMs?: number;
}

const MAX_SESSION_CHARS = 256;
const MAX_CHALLENGE_CHARS = 1024;
const OWN_HEADERS = " accept connection content-length content-type host transfer-encoding ";
/** Only these are sent again when a kept connection turns out to be closed. */
const READING = Object.freeze(["/discover", "/list", "/read", "/get", "/complete", "/listen", "initialize"]);

class HttpTransport implements ClientTransport {
  declare private readonly options: HttpClientOptions;
  declare private agent: Agent;
  declare private authorizer: Authorizer | undefined;
  /** An older server's session, and its revision. */
  declare private session: string | undefined;
  declare private version: string | undefined;

  constructor(options: HttpClientOptions) {
    const { url, token, auth, tls, headers = {} } = options;
    if (parseUrl(url).secure && !tls) throw new Error('https:// needs the option `tls`, from "mcp-xs/client-tls".');
    if (token !== undefined && auth) throw new Error("Give `token` or `auth`, not both.");
    if (token !== undefined) checkCharacters(token || " ", "The token");
    for (const [name, value] of Object.entries(headers)) {
      const lower = name.toLowerCase();
      const taken = OWN_HEADERS.includes(` ${lower} `) || lower.startsWith("mcp-");
      if (isHeaderName(name) && isPrintable(value) && !taken && !(lower === "authorization" && (token || auth)))
        continue;
      throw new TypeError(`The header ${quote(name)} is the client's own, or is not printable ASCII.`);
    }
    this.options = options;
  }

  get isHttp(): boolean {
    return true;
  }

  get credentials(): number {
    return this.authorizer?.changes ?? 0;
  }

  open(receiver: Receiver): void {
    if (this.agent) throw new Error("A transport serves one client");
    const { url, auth, tls, keepAliveMs = 4000 } = this.options;
    this.agent = new Agent(receiver, tls, keepAliveMs);
    if (auth) this.authorizer = auth(this.agent, parseUrl(url));
  }

  send(message: Outgoing): void {
    if (message.method === "initialize" || message.version === MODERN) this.session = undefined;
    if (this.session) this.version = message.version;
    return this.deliver(message, {});
  }

  release(message: Outgoing, answered: boolean): void {
    const request = message.carrier as HttpRequest | undefined;
    message.carrier = undefined;
    if (request === undefined) return;
    if (answered) request.connection?.detach();
    else this.agent.abort(request);
  }

  async close(): Promise<void> {
    const { agent, session } = this;
    if (session) {
      const call = agent.receiver.begin(agent.receiver.limits.stallMs);
      const url = parseUrl(this.options.url);
      const ignore = (): boolean => false;
      const headers = this.headers(this.version);
      const request = { verb: "DELETE", url, headers, repeatable: true, onHead: ignore, onMessage: ignore } as const;
      await agent.fetchFor(call, request).catch(ignore);
      call.end();
    }
    agent.close();
  }

  private deliver(message: Outgoing, attempts: Attempts): void {
    const token = this.authorizer?.token;
    const refusal: { challenge?: string } = {};
    return this.agent.send((message.carrier = this.requestFor(message, refusal)), (error) => {
      if (!message.carrier) return;
      if (!error && refusal.challenge !== undefined) this.renew(message, refusal.challenge, token, attempts);
      else message.fail(error ?? unreachable("its response ended without a reply"));
    });
  }

  private renew(message: Outgoing, challenge: string, refused: string | undefined, attempts: Attempts): void {
    Promise.resolve()
      .then(() => this.authorizer!.renew(message.status, challenge, refused, attempts))
      .then(() => message.carrier && this.deliver(message, attempts))
      .catch((error) => message.fail(error));
  }

  private requestFor(message: Outgoing, refusal: { challenge?: string }): HttpRequest {
    const { body, method = "" } = message;
    const { receiver } = this.agent;
    const lines = (): string => this.headers(message.version) + headersOf(message);
    return {
      verb: body ? "POST" : "GET",
      url: parseUrl(this.options.url),
      // Made when it is sent, so that no waiting call holds a copy of a long token.
      get headers() {
        return lines();
      },
      body,
      spill: message.spill,
      repeatable: message.id === undefined || READING.some((ending) => method.endsWith(ending)),
      // Nothing else would show that such a stream has died.
      quietMs: !body || method === "subscriptions/listen" ? receiver.limits.idleMs : undefined,
      onHead: (status, head) => this.onHead(message, status, head, refusal),
      onMessage: (span) => receiver.receive(span, message),
    };
  }

  private headers(version: string | undefined): string {
    const { session, options } = this;
    const token = this.authorizer?.token ?? options.token;
    let lines = token ? `Authorization: Bearer ${token}\r\n` : "";
    if (version) lines += `MCP-Protocol-Version: ${version}\r\n`;
    if (session) lines += `Mcp-Session-Id: ${session}\r\n`;
    for (const [name, value] of Object.entries(options.headers ?? {})) lines += `${name}: ${value}\r\n`;
    return lines;
  }

  /** Says whether the body is wanted. */
  private onHead(message: Outgoing, status: number, head: string, refusal: { challenge?: string }): boolean {
    const type = mediaTypeOf(head);
    const isJson = type === "application/json";
    message.status = status;
    if (this.authorizer && (status === 401 || status === 403)) {
      const challenge = headerOf(head, "www-authenticate")?.slice(0, MAX_CHALLENGE_CHARS) ?? "";
      if (status === 401 || challenge.includes("insufficient_scope")) refusal.challenge = challenge;
      if (refusal.challenge !== undefined) return false;
    }
    if (status >= 400 && isJson && message.id !== undefined) return true;
    if (status >= 300) {
      // A query may hold a secret.
      const location = status < 400 && headerOf(head, "location")?.split("?", 1)[0];
      throw httpError(status, location ? `, and its redirect to ${quote(location)} is not followed` : undefined);
    }
    if (message.method === "initialize") this.session = sessionIn(head);
    const expectsMessages = message.id !== undefined || message.body === undefined;
    if (expectsMessages && type !== "text/event-stream" && !(isJson && message.body)) {
      throw badReply(`it has status ${status} and the type ${quote(type)}`);
    }
    message.accept();
    return expectsMessages;
  }
}

function headersOf({ body, mirrored }: Outgoing): string {
  if (!body) return "Accept: text/event-stream\r\n";
  let lines = "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n";
  for (const [name, value] of mirrored) lines += `${name}: ${headerValue(value)}\r\n`;
  return lines;
}

function sessionIn(head: string): string | undefined {
  const session = headerOf(head, "mcp-session-id");
  if (session === undefined || (session.length <= MAX_SESSION_CHARS && isPrintable(session))) return session;
  throw badReply(`its session id is not printable ASCII of at most ${MAX_SESSION_CHARS} characters`);
}

/** A text as a header's value. What a header would change, or could not hold, goes as base64. */
function headerValue(text: string): string {
  const isPlain = isPrintable(text) && text.trim() === text && !(text.startsWith("=?base64?") && text.endsWith("?="));
  return isPlain ? text : base64Header(text);
}

/**
 * Reaches a server at an `http://` or `https://` URL. Throws on a mistake in the options.
 *
 * @example http({ url: "http://homeassistant.local:8123/api/mcp", token });
 */
export function http(options: HttpClientOptions): ClientTransport {
  return new HttpTransport(options);
}
