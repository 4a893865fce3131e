export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
export const HEADER_MISMATCH = -32020;
export const MISSING_CAPABILITY = -32021;
export const UNSUPPORTED_VERSION = -32022;

// MCP wants new codes outside -32768 to -32000. Ours are 1000 plus the HTTP status that means the same.
export const OWN_CODES = 1000;
const ALREADY_RAN = 1409;
export const BUSY = 1503;
export const TIMED_OUT = 1504;

/**
 * A JSON-RPC error. Thrown by a handler, it is sent as it is, where anything else would become a tool error.
 *
 * @example throw new RpcError(-32602, "No such zone", { zone });
 */
export class RpcError extends Error {
  declare readonly code: number;
  declare readonly data: unknown;
  /** The HTTP status to send with it. Other transports map or ignore it. */
  declare readonly status: number;

  constructor(code: number, message: string, data?: unknown, status = 200) {
    super(message);
    this.code = code;
    this.data = data;
    this.status = status;
  }
}

export function invalidRequest(reason: string, status = 400): RpcError {
  return new RpcError(INVALID_REQUEST, `Invalid request: ${reason}`, undefined, status);
}

export function invalidParams(reason: string, status = 200): RpcError {
  return new RpcError(INVALID_PARAMS, `Invalid params: ${reason}`, undefined, status);
}

export function methodNotFound(method: string, modern: boolean): RpcError {
  // Older clients give up on any status but 200.
  return new RpcError(METHOD_NOT_FOUND, `Method not found: ${quote(method)}`, undefined, modern ? 404 : 200);
}

export function tooLarge(maxBodyBytes: number): RpcError {
  return invalidRequest(`the message is over ${maxBodyBytes} bytes (maxBodyBytes)`, 413);
}

export function busy(reason: string): RpcError {
  return new RpcError(BUSY, `Busy: ${reason}. Try again shortly.`, undefined, 503);
}

export function alreadyRan(status = 200): RpcError {
  return new RpcError(ALREADY_RAN, "The call already ran, and its reply was not kept", undefined, status);
}

export function outOfRoom(): RpcError {
  return busy("other requests hold the device's memory (maxHeldBytes)");
}

/** A refusal that says when to try again. */
export function tryLater(code: number, reason: string, ms: number, status?: number): RpcError {
  const retryAfterMs = Math.max(1, Math.ceil(ms));
  return new RpcError(code, `${reason}. Try again in ${retryAfterMs} ms.`, { retryAfterMs }, status);
}

export function missingCapability(requiredCapabilities: object): RpcError {
  return new RpcError(MISSING_CAPABILITY, "Missing required client capability", { requiredCapabilities }, 400);
}

/** A peer's text, short and escaped, for a message or a log line. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}...` : text);
}

/** What a handler threw, as text. Anything can be thrown, even a value that refuses to become text. */
export function describe(thrown: unknown): string {
  try {
    const message = (thrown as Error | undefined)?.message;
    return typeof message === "string" && message ? message : String(thrown);
  } catch {
    return "Unknown error";
  }
}

export function toRpcError(thrown: unknown): RpcError {
  if (!(thrown instanceof RpcError)) return new RpcError(INTERNAL_ERROR, `Internal error: ${describe(thrown)}`);
  // A handler chooses the status, and with any other the reply could not have its body.
  const { status } = thrown;
  const isSound = status === 200 || (Number.isInteger(status) && status >= 400 && status < 600);
  return isSound ? thrown : new RpcError(thrown.code, thrown.message, thrown.data);
}
