import { OWN_CODES, RpcError } from "../src/errors";
import type { Request } from "../src/request";

/** Where a message carries the token: in the `_meta` of its `params`, or of its `result`. */
export const TOKEN_KEY = "mcp-xs/token";

const MARK = `"${TOKEN_KEY}":"`;
const UNAUTHORIZED = 401;

/** The caller that a message's token stands for. Throws if it is refused. For a channel's `identify`. */
export function callerOf(message: Request, text: string): string {
  const { server, channel } = message;
  const caller =
    server.authenticate(undefined, channel) ?? server.authenticate(plainToken(text) ?? parsedToken(message), channel);
  if (caller !== undefined) return caller;
  const reason = `Unauthorized: send the token as _meta["${TOKEN_KEY}"]`;
  throw new RpcError(OWN_CODES + UNAUTHORIZED, reason, undefined, UNAUTHORIZED);
}

/** The token as most clients write it, which two searches find. Where it stands does not matter to who knows it. */
function plainToken(text: string): string | undefined {
  const start = text.indexOf(MARK) + MARK.length;
  const token = start < MARK.length ? undefined : text.slice(start, text.indexOf('"', start));
  return token?.includes("\\") ? undefined : token;
}

function parsedToken(message: Request): string | undefined {
  const token = message.peek("params", "_meta", TOKEN_KEY) ?? message.peek("result", "_meta", TOKEN_KEY);
  return typeof token === "string" ? token : undefined;
}
