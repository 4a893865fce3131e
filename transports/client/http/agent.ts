// Makes HTTP requests: it keeps one connection between them, and follows redirects within an origin.
import { deferred } from "../../../src/client/deferred";
import { cancelled, unreachable } from "../../../src/client/errors";
import type { Call } from "../../../src/client/call";
import type { Receiver } from "../../../src/client/transport";
import type { Dial } from "../../outbound";
import { dial } from "../dial";
import { headerOf, HttpConnection, type HttpRequest } from "./connection";
import { follow, type Url } from "./url";

const MAX_REDIRECTS = 3;

export class Agent {
  declare readonly receiver: Receiver;
  declare readonly keepAliveMs: number;
  declare private readonly tls: Dial | undefined;
  declare private spare: HttpConnection | undefined;

  constructor(receiver: Receiver, tls: Dial | undefined, keepAliveMs: number) {
    this.receiver = receiver;
    this.tls = tls;
    this.keepAliveMs = keepAliveMs;
  }

  /** Resolves when the response has ended, or when no more of it is wanted. */
  fetch(request: HttpRequest): Promise<void> {
    const { promise, resolve, reject } = deferred<void>();
    this.send(request, (error) => (error ? reject(error) : resolve()));
    return promise;
  }

  /** As `fetch`, until the call is stopped. */
  async fetchFor(call: Call, request: HttpRequest): Promise<void> {
    try {
      await call.until(() => this.fetch(request));
    } finally {
      this.abort(request);
    }
  }

  abort(request: HttpRequest): void {
    request.aborted = true;
    request.connection?.end(cancelled());
  }

  keep(connection: HttpConnection): void {
    if (this.spare !== connection) this.close();
    this.spare = connection;
  }

  forget(connection: HttpConnection): void {
    if (this.spare === connection) this.spare = undefined;
  }

  close(): void {
    this.spare?.close();
  }

  /** As `fetch`, without the memory of a promise. */
  send(request: HttpRequest, done: (error?: Error) => void, redirects = MAX_REDIRECTS): void {
    const { origin, host, port, secure } = request.url;
    if (request.aborted) return done(cancelled());
    if (secure && !this.tls) return done(unreachable('https:// needs the option `tls`, from "mcp-xs/client-tls"'));
    const reused = this.spare?.idle && this.spare.origin === origin ? this.spare : undefined;
    if (reused) this.spare = undefined;
    const connection = (request.connection = reused ?? new HttpConnection(this, origin));
    if (!reused) dial(connection, host, port, secure ? this.tls : undefined);
    let next: Url | undefined;
    connection.send(request, {
      quietMs: request.quietMs,
      onMessage: (message) => request.onMessage(message),
      onHead(status, head) {
        next = redirects > 0 ? redirectOf(request, status, head) : undefined;
        return next === undefined && request.onHead(status, head);
      },
      onEnd: (error, heard) => {
        request.connection = undefined;
        // The server may have closed the kept connection just as the request went out.
        if (error ? heard || !reused || !request.repeatable : !next) return done(error);
        request.url = next ?? request.url;
        Promise.resolve()
          .then(() => this.send(request, done, redirects - (next ? 1 : 0)))
          .catch(done);
      },
    });
  }
}

/** Never another origin, so that neither a token nor the request's body goes there. */
function redirectOf({ verb, url }: HttpRequest, status: number, head: string): Url | undefined {
  const keepsRequest = status === 307 || status === 308 || (verb === "GET" && status >= 301 && status <= 303);
  const location = keepsRequest ? headerOf(head, "location") : undefined;
  const next = location === undefined ? undefined : follow(url, location);
  return next?.origin === url.origin ? next : undefined;
}
