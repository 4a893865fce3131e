// A request's line and headers, as text, to the few fields that are used.
import { invalidRequest } from "../../src/errors";
import { deepFreeze } from "../../src/freeze";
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
  /** Whether each header that is used came once, as "Name: value" and CRLF. */
  plain: boolean;
  /** In a plain head, where the values of Content-Length, Mcp-Name and Authorization start. */
  lengthAt?: number;
  nameAt?: number;
  tokenAt?: number;
}

type Field = Exclude<keyof Head, "old" | "params" | "plain" | `${string}At`>;

const NAMES: readonly (readonly [string, Field])[] = deepFreeze([
  ["Host", "host"],
  ["Origin", "origin"],
  ["Authorization", "authorization"],
  ["Accept", "accept"],
  ["Connection", "connection"],
  ["Expect", "expect"],
  ["Content-Length", "contentLength"],
  ["Transfer-Encoding", "transferEncoding"],
  ["Content-Encoding", "contentEncoding"],
  ["Access-Control-Request-Headers", "requestedHeaders"],
  ["MCP-Protocol-Version", "version"],
  ["Mcp-Method", "method"],
  ["Mcp-Name", "name"],
  ["Mcp-Session-Id", "session"],
]);

/** Common headers that are not used, listed so that they are passed over without a closer look. */
const UNUSED = deepFreeze(["Content-Type", "User-Agent", "Accept-Encoding", "Accept-Language", "Sec-Fetch-Mode"]);

/** By name as clients usually spell it, which saves changing its case. */
const FIELDS: ReadonlyMap<string, Field | null> = new Map(
  [...NAMES, ...UNUSED.map((name) => [name, null] as const)].flatMap(([name, field]) => [
    [name, field],
    [name.toLowerCase(), field],
  ]),
);

const PARAM_PREFIX = "mcp-param-";

/** `text` is ASCII and ends with the empty line. */
export function parseHead(text: string, maxHeaders: number, parseFirstLine = parseRequestLine): Head {
  // The request line comes first, and the empty line leaves two pieces at the end.
  const lines = text.split("\n", maxHeaders + 4);
  const end = lines.length - 2;
  if (end > maxHeaders + 1) throw invalidRequest(`there are over ${maxHeaders} headers (maxHeaders)`, 431);
  const head = parseFirstLine(lines[0]);
  // A proxy that ends lines elsewhere would see other headers, and so another body.
  for (let at = 0; at <= end; at++) {
    if (lines[at] === "" || lines[at].indexOf("\r") !== lines[at].length - 1)
      throw badRequest("lines must end with CRLF");
  }
  let offset = lines[0].length + 1;
  for (let at = 1; at < end; at++) {
    const line = lines[at];
    const colon = line.indexOf(":");
    const name = colon < 0 ? "" : line.slice(0, colon);
    let field = FIELDS.get(name);
    if (field === undefined) field = lookCloser(head, name, line, maxHeaders);
    if (field) {
      let value = line.slice(colon + 2, -1);
      // Trimming is slow on XS, and most lines are "Name: value" and CR.
      if (value < "!" || value[value.length - 1] < "!" || line !== name + ": " + value + "\r") {
        value = line.slice(colon + 1).trim();
        // Parsers differ on whether these are space.
        const frames = field === "contentLength" || field === "transferEncoding";
        if (line.includes("\v") || line.includes("\f") || (frames && line.includes("\t", line.lastIndexOf(value))))
          throw badRequest("a header has a control character");
        head.plain = false;
      }
      if (field === "contentLength") head.lengthAt = offset + colon + 2;
      else if (field === "name") head.nameAt = offset + colon + 2;
      else if (field === "authorization") head.tokenAt = offset + colon + 2;
      const earlier = head[field];
      if (earlier !== undefined) head.plain = false;
      head[field] = earlier === undefined ? value : earlier + ", " + value;
    }
    offset += line.length + 1;
  }
  return head;
}

/** The field for a name in an unusual case, if it has one. An Mcp-Param header is added to the head here. */
function lookCloser(head: Head, spelt: string, line: string, maxHeaders: number): Field | null | undefined {
  // Space before a name or its colon is how requests are smuggled past proxies.
  if (spelt < "!" || spelt[spelt.length - 1] < "!" || spelt.includes("\x7f"))
    throw badRequest('a header is not "Name: value"');
  const name = spelt.toLowerCase();
  if (name <= PARAM_PREFIX || !name.startsWith(PARAM_PREFIX)) return FIELDS.get(name);
  addParam((head.params ??= new Map()), name.slice(PARAM_PREFIX.length), line.slice(name.length + 1).trim());
  // These are kept, where any other header is garbage at once.
  const most = maxHeaders >> 2;
  if (head.params.size > most) throw invalidRequest(`there are over ${most} Mcp-Param headers (maxHeaders)`, 431);
}

function addParam(params: Map<string, string>, name: string, value: string): void {
  params.set(name, params.has(name) ? `${params.get(name)}, ${value}` : value);
}

function parseRequestLine(line: string): Head {
  if (line === "POST /mcp HTTP/1.1\r") return { verb: "POST", target: "/mcp", old: false, plain: true };
  const words = line.trimEnd().split(" ", 4);
  const protocol = words[2];
  if (words.length === 3 && (protocol === "HTTP/1.1" || protocol === "HTTP/1.0")) {
    return { verb: words[0], target: words[1], old: protocol === "HTTP/1.0", plain: true };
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
  if (length >= 0 && "" + (length >>> 0) === contentLength) return length;
  const digits = [...contentLength.slice(0, 32)].every((digit) => digit >= "0" && digit <= "9");
  if (contentLength === "" || !digits || !(length >= 0)) throw badRequest("Content-Length must be one whole number");
  return contentLength.length > 32 ? Infinity : length;
}
