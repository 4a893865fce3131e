import { BUSY, describe, INTERNAL_ERROR, OWN_CODES, TIMED_OUT } from "../errors";
import type { OpenJson } from "../json/read";

export const CANCELLED = 1499;
export const BAD_REPLY = 1502;
export const UNREACHABLE = 1521;

const MAX_MESSAGE_CHARS = 512;

/**
 * Why a call failed. It is no `RpcError`, so a tool that lets it through gives its own caller a tool error.
 *
 * @example if (error instanceof ClientError && error.code === TIMED_OUT) blink();
 */
export class ClientError extends Error {
  /** The server's JSON-RPC code, or 1000 plus an HTTP status, or one of the client's own. */
  declare readonly code: number;
  /** Set if the server refused: the HTTP status, or the one that means the same. */
  declare readonly status: number | undefined;
  declare readonly data: OpenJson | undefined;

  constructor(code: number, message: string, status?: number, data?: OpenJson) {
    super(message);
    this.code = code;
    this.status = status;
    this.data = data;
  }
}

/** `reason` is a text, or what a reader threw. */
export function badReply(reason: unknown): ClientError {
  if (reason instanceof ClientError) return reason;
  // The readers are the server's too, and speak of a request.
  const text = describe(reason).replace("Invalid request: ", "");
  const remedy = text.includes("(max") ? ". Ask for less, or give the client a larger heap (heapBytes)" : "";
  return new ClientError(BAD_REPLY, `The server's reply cannot be used: ${text}${remedy}`);
}

export function unreachable(reason: string): ClientError {
  return new ClientError(UNREACHABLE, `No connection to the server: ${reason}`);
}

export function cancelled(message = "The call was cancelled"): ClientError {
  return new ClientError(CANCELLED, message);
}

export function busy(reason: string): ClientError {
  return new ClientError(BUSY, `The client is busy: ${reason}, so it sent nothing`);
}

export function outOfRoom(): ClientError {
  return busy("the heap has no room for another message (maxHeldBytes)");
}

export function timedOut(): ClientError {
  return new ClientError(TIMED_OUT, "The server did not finish in time (timeoutMs)");
}

/** What a refusal that gives no reason most often means. */
function hintFor(status: number): string {
  if (status === 401 || status === 403) return ". Check the token";
  if (status === 404) return ". Check the path in the URL";
  return status === 405 ? ". The URL must be that of Streamable HTTP, and not of HTTP+SSE" : "";
}

export function httpError(status: number, detail = hintFor(status)): ClientError {
  return new ClientError(OWN_CODES + status, `The server answered with HTTP status ${status}${detail}`, status);
}

/** The `error` member of a reply or of a task. */
export function serverError(error: Map<string, OpenJson>, status = 200): ClientError {
  const [stated, message] = [error.get("code"), error.get("message")];
  const code = typeof stated === "number" ? stated : INTERNAL_ERROR;
  // Where there is no HTTP, a device's own codes stand for its statuses.
  if (status === 200 && code >= OWN_CODES + 400 && code < OWN_CODES + 600) status = code - OWN_CODES;
  const text = typeof message === "string" ? message.slice(0, MAX_MESSAGE_CHARS) : "The server gave no reason";
  return new ClientError(code, text, status, error.get("data"));
}
