// The text of responses.

const REASONS: ReadonlyMap<number, string> = new Map([
  [200, "OK"],
  [202, "Accepted"],
  [204, "No Content"],
  [400, "Bad Request"],
  [401, "Unauthorized"],
  [403, "Forbidden"],
  [404, "Not Found"],
  [405, "Method Not Allowed"],
  [408, "Request Timeout"],
  [413, "Content Too Large"],
  [415, "Unsupported Media Type"],
  [417, "Expectation Failed"],
  [429, "Too Many Requests"],
  [431, "Request Header Fields Too Large"],
  [501, "Not Implemented"],
  [503, "Service Unavailable"],
  [505, "HTTP Version Not Supported"],
]);

export const CONTINUE = "HTTP/1.1 100 Continue\r\n\r\n";
export const JSON_TYPE = "Content-Type: application/json\r\n";
export const EVENT_STREAM_TYPE =
  "Content-Type: text/event-stream\r\nCache-Control: no-cache\r\nX-Accel-Buffering: no\r\n";
export const CHUNKED_END = "Transfer-Encoding: chunked\r\n\r\n";
export const LAST_CHUNK = "0\r\n\r\n";

/** The status line, and the headers that the status requires. */
export function statusLines(status: number): string {
  // As a number, whatever a plugin's error gives.
  const line = `HTTP/1.1 ${status | 0} ${REASONS.get(status) ?? ""}\r\n`;
  if (status === 401) return `${line}WWW-Authenticate: Bearer\r\n`;
  return status === 503 ? `${line}Retry-After: 1\r\n` : line;
}

export function retryAfter({ data }: { data: unknown }): string {
  return `Retry-After: ${Math.ceil((data as { retryAfterMs: number }).retryAfterMs / 1000)}\r\n`;
}

/** `origin` has matched an allowed one, so it holds nothing that could end the header. */
export function corsHeaders(origin: string): string {
  const exposed = "Access-Control-Expose-Headers: Mcp-Session-Id, WWW-Authenticate, Retry-After\r\n";
  return `Access-Control-Allow-Origin: ${origin}\r\nVary: Origin\r\n${exposed}`;
}

export function preflightHeaders(requested = ""): string {
  // Mcp-Param names are the app's to choose, so what was asked for is allowed, if it is only a list of names.
  let names = requested;
  for (const character of requested) if (character < " " || character > "~") names = "";
  return (
    `Access-Control-Allow-Methods: GET, POST, DELETE\r\nAccess-Control-Allow-Headers: ${names}\r\n` +
    "Access-Control-Allow-Private-Network: true\r\nAccess-Control-Max-Age: 600\r\n"
  );
}
