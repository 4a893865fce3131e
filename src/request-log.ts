// The lines of `serve`'s `log`. Arguments and results stay out of them.
import { describe, quote } from "./errors";
import type { Failure } from "./layers";
import type { Request } from "./request";
import type { Server } from "./server";

/** What was thrown, for a log line. It is redacted before it is cut, since a part of a secret would not be recognised. */
export function quoteThrown({ guard }: Server, thrown: unknown): string {
  return quote(guard?.redact(describe(thrown)) ?? describe(thrown));
}

export function logLine({ server, method, target, id }: Request, text: string): void {
  const what = method === undefined ? "message" : quote(method).slice(1, -1);
  server.log?.(`${what}${target ? ` ${target.key}` : ""}${id ? ` (id ${id})` : ""}: ${text}`);
}

export function logEnding(request: Request, failure: Failure | undefined): void {
  if (typeof failure === "object")
    return logLine(request, `error ${failure.code} ${quoteThrown(request.server, failure)}`);
  return logLine(request, failure === "cancelled" ? failure : request.id === undefined ? "accepted" : "ok");
}
