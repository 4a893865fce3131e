// The calls that are measured, as the official client writes them.

const BODY_BYTES = 303;

/** The members of results that the bench looks at. */
export interface Result {
  content?: { text: string }[];
  contents?: { text: string }[];
  messages?: { content: { text: string } }[];
  completion?: { values: string[] };
  tools?: unknown[];
  resources?: unknown[];
  resourceTemplates?: unknown[];
  prompts?: unknown[];
  supportedVersions?: string[];
  protocolVersion?: string;
  nextCursor?: string;
  taskId?: string;
  result?: Result;
  isError?: boolean;
}

/** One request, and how to know its right reply. */
export interface Call {
  id: number;
  method: string;
  /** The value of Mcp-Name. */
  name?: string;
  version: string;
  body: string;
  /** Four characters of User-Agent. */
  agent?: string;
  token?: string;
  /** Set to send the headers in the opposite order, and in capitals as other clients do. */
  reordered?: boolean;
  /** The text that the result's first content block must have, or that `found` must give. */
  expected: string;
  found?(result: Result): unknown;
}

/** Makes the call with this id. The same id always gives the same call. */
export type Workload = (id: number) => Call;

export const MODERN = "2026-07-28";
export const LEGACY = "2025-11-25";
const META = {
  "io.modelcontextprotocol/protocolVersion": MODERN,
  "io.modelcontextprotocol/clientInfo": { name: "bench", version: "1.0.0" },
  "io.modelcontextprotocol/clientCapabilities": {},
};

interface Params extends Record<string, unknown> {
  name?: string;
  uri?: string;
  taskId?: string;
  _meta?: object;
}

export function request(id: number, method: string, given: Params, expected: string, version = MODERN): Call {
  const params = { ...given, ...(version === MODERN && { _meta: { ...META, ...given._meta } }) };
  const name = given.name ?? given.uri ?? given.taskId;
  return { id, method, name, version, expected, body: JSON.stringify({ method, params, jsonrpc: "2.0", id }) };
}

export function toolCall(id: number, name: string, args: object, expected: string, version?: string): Call {
  return request(id, "tools/call", { name, arguments: args }, expected, version);
}

export const ALPHABETS = {
  ASCII: "abcdefghijklmnopqrstuvwxyz ",
  "Not ASCII": "grüße 温度 😀",
  "With escapes": 'say "on"\nor off',
} as const;

/** A text that takes this many bytes in JSON. */
export function textOf(id: number, bytes: number, alphabet: string = ALPHABETS.ASCII): string {
  const letters = [...alphabet];
  let text = "";
  for (let at = 0; bytes > 0; at++) {
    const letter = letters[(id * 7 + at * (1 + (id % 5))) % letters.length];
    const size = Buffer.byteLength(JSON.stringify(letter)) - 2;
    text += size <= bytes ? letter : ".";
    bytes -= size <= bytes ? size : 1;
  }
  return text;
}

export function echoOf(id: number, text: string, version?: string): Call {
  return toolCall(id, "echo", { text }, text, version);
}

/** The budgets' workload. Id, text and length change with every call, and any 17 bodies in a row average 303 bytes. */
export const echo: Workload = (id) => {
  const bytes = BODY_BYTES - 8 + ((id * 7) % 17);
  return echoOf(id, textOf(id, bytes - echoOf(id, "").body.length));
};

/** Each head differs from the last, so none is recognised. */
export const strangers: Workload = (id) => ({ ...echo(id), agent: `${1000 + (id % 9000)}` });

/** The whole HTTP request. For `echo` on a port of five digits, its head is 12 headers in 333 bytes. */
export function httpRequest(call: Call, port: number): string {
  const { method, name, version, body, agent = "node", token, reordered } = call;
  const headers = [
    `host: 127.0.0.1:${port}`,
    "connection: keep-alive",
    "content-type: application/json",
    "accept: application/json, text/event-stream",
    `mcp-protocol-version: ${version}`,
    ...(version === MODERN ? [`mcp-method: ${method}`] : []),
    ...(version === MODERN && name ? [`mcp-name: ${name}`] : []),
    ...(token ? [`authorization: Bearer ${token}`] : []),
    "accept-language: *",
    "sec-fetch-mode: cors",
    `user-agent: ${agent}`,
    "accept-encoding: gzip, deflate",
    `content-length: ${Buffer.byteLength(body)}`,
  ];
  const lines = reordered ? headers.reverse().map(capitalised) : headers;
  return ["POST /mcp HTTP/1.1", ...lines, "", body].join("\r\n");
}

function capitalised(header: string): string {
  return header.replace(/^[^:]+/, (name) => name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase()));
}

const firstText = ({ content }: Result): unknown => content?.[0]?.text;

/** The result. Throws unless `reply` is the right answer. */
export function checkReply({ id, expected, found = firstText }: Call, reply: string | undefined): Result {
  const { id: answered, result } = JSON.parse(reply ?? "{}");
  if (answered === id && result && !result.isError && `${found(result)}` === expected) return result;
  throw new Error(`call ${id} got a wrong reply: ${reply?.slice(0, 300)}`);
}
