// A request's line and headers, as text, to the few fields that are used.
import { invalidRequest } from "../../src/errors";
import { badRequest, refusal } from "./refusal";

export interface Head {
  verb: string;
  target: string;
  /** HTTP/1.0, which has no chunks and no keep-alive. */
  old: boolean;
  host?: string;
  origin?: string;
  authorization?: string;
  accept?: string;
  connection?: string;
  expect?: string;
  contentLength?: string;
  transferEncoding?: string;
  contentEncoding?: string;
  requestedHeaders?: string;
  version?: string;
  method?: string;
  name?: string;
  session?: string;
  params?: Map<string, string>;
  /** The Content-Length line as it was sent. */
  lengthLine?: string;
}

type Field = Exclude<keyof Head, "old" | "params">;

const FIELDS: ReadonlyMap<string, Field> = new Map([
  ["host", "host"],
  ["origin", "origin"],
  ["authorization", "authorization"],
  ["accept", "accept"],
  ["connection", "connection"],
  ["expect", "expect"],
  ["content-length", "contentLength"],
  ["transfer-encoding", "transferEncoding"],
  ["content-encoding", "contentEncoding"],
  ["access-control-request-headers", "requestedHeaders"],
  ["mcp-protocol-version", "version"],
  ["mcp-method", "method"],
  ["mcp-name", "name"],
  ["mcp-session-id", "session"],
]);

const PARAM_PREFIX = "mcp-param-";

/** `text` is ASCII and ends with the empty line. A bare LF ends a line too, as RFC 9112 allows. */
export function parseHead(text: string, maxHeaders: number): Head {
  // The request line comes first, and the empty line leaves two pieces at the end.
  const lines = text.split("\n", maxHeaders + 4);
  const end = lines.length - 2;
  if (end > maxHeaders + 1) throw invalidRequest(`there are over ${maxHeaders} headers (maxHeaders)`, 431);
  const head = parseRequestLine(lines[0]);
  for (let at = 1; at < end; at++) {
    const line = lines[at];
    const colon = line.indexOf(":");
    // Space before a name or its colon is how requests are smuggled past proxies.
    if (colon < 1 || line < "!" || line[colon - 1] < "!") throw badRequest(`header ${at} is not "Name: value"`);
    const name = line.slice(0, colon).toLowerCase();
    const field = FIELDS.get(name);
    if (field !== undefined) {
      const value = line.slice(colon + 1).trim();
      if (field === "contentLength") head.lengthLine = line;
      head[field] = head[field] === undefined ? value : `${head[field]}, ${value}`;
    } else if (colon > PARAM_PREFIX.length && name > PARAM_PREFIX && name.startsWith(PARAM_PREFIX)) {
      addParam((head.params ??= new Map()), name.slice(PARAM_PREFIX.length), line.slice(colon + 1).trim());
      // These are kept, where any other header is garbage at once.
      const most = maxHeaders >> 2;
      if (head.params.size > most) throw invalidRequest(`there are over ${most} Mcp-Param headers (maxHeaders)`, 431);
    }
  }
  return head;
}

function addParam(params: Map<string, string>, name: string, value: string): void {
  params.set(name, params.has(name) ? `${params.get(name)}, ${value}` : value);
}

function parseRequestLine(line: string): Head {
  const words = line.trimEnd().split(" ", 4);
  const protocol = words[2];
  if (words.length === 3 && (protocol === "HTTP/1.1" || protocol === "HTTP/1.0")) {
    return { verb: words[0], target: words[1], old: protocol === "HTTP/1.0" };
  }
  if (words.length === 3 && protocol.startsWith("HTTP/")) throw refusal(505, "This device speaks HTTP/1.1");
  throw badRequest('the first line must be like "POST /mcp HTTP/1.1"');
}

export const CHUNKED = -1;

/** The length of the body, or CHUNKED. Throws if the two ends could disagree on where it stops. */
export function bodyLength({ contentLength, transferEncoding, old }: Head): number {
  if (transferEncoding !== undefined) {
    if (contentLength !== undefined) throw badRequest("it has both Content-Length and Transfer-Encoding");
    if (old) throw badRequest("HTTP/1.0 has no Transfer-Encoding");
    if (transferEncoding.toLowerCase() !== "chunked") throw refusal(501, 'The only Transfer-Encoding is "chunked"');
    return CHUNKED;
  }
  if (contentLength === undefined) return 0;
  const length = +contentLength;
  if (length >= 0 && `${length >>> 0}` === contentLength) return length;
  const digits = [...contentLength.slice(0, 32)].every((digit) => digit >= "0" && digit <= "9");
  if (contentLength === "" || !digits || !(length >= 0)) throw badRequest("Content-Length must be one whole number");
  return contentLength.length > 32 ? Infinity : length;
}
