// The calls that are measured, as the official client writes them.

export const BODY_BYTES = 303;

/** One `tools/call`, and how to know its right reply. */
export interface Call {
  id: number;
  tool: string;
  version: string;
  body: string;
  /** Four characters of User-Agent. */
  agent?: string;
  token?: string;
  /** The default is "tools/call". */
  method?: string;
  /** The text that the result's first content block must have. */
  expected: string;
}

/** Makes the call with this id. The same id always gives the same call. */
export type Workload = (id: number) => Call;

const MODERN = "2026-07-28";
const META = {
  "io.modelcontextprotocol/protocolVersion": MODERN,
  "io.modelcontextprotocol/clientInfo": { name: "bench", version: "1.0.0" },
  "io.modelcontextprotocol/clientCapabilities": {},
};

function call(id: number, tool: string, args: object, expected: string, version = MODERN): Call {
  const params = { name: tool, arguments: args, ...(version === MODERN && { _meta: META }) };
  return { id, tool, version, expected, body: JSON.stringify({ method: "tools/call", params, jsonrpc: "2.0", id }) };
}

function textOf(id: number, length: number, alphabet = "abcdefghijklmnopqrstuvwxyz "): string {
  const letters = [...alphabet];
  return Array.from({ length }, (_, at) => letters[(id * 7 + at * (1 + (id % 5))) % letters.length]).join("");
}

function echoOf(id: number, text: string, version?: string): Call {
  return call(id, "echo", { text }, text, version);
}

/** The budgets' workload. Id, text and length change with every call, and any 17 bodies in a row average 303 bytes. */
export const echo: Workload = (id) => {
  const bytes = BODY_BYTES - 8 + ((id * 7) % 17);
  return echoOf(id, textOf(id, bytes - echoOf(id, "").body.length));
};

/** Each head differs from the last, so none is recognised. */
export const strangers: Workload = (id) => ({ ...echo(id), agent: `${1000 + (id % 9000)}` });
export const legacyEcho: Workload = (id) => echoOf(id, echo(id).expected, "2025-11-25");
export const add: Workload = (id) => call(id, "add", { a: id, b: id % 97 }, `{"sum":${id + (id % 97)}}`);
export const alternating: Workload = (id) => (id % 2 ? echo : add)(id);
export const asynchronous: Workload = (id) => call(id, "sleep", { ms: 0 }, "slept 0 ms");
export const longEcho: Workload = (id) => echoOf(id, textOf(id, 7 * 1024 + (id % 17)));
export const nonAsciiEcho: Workload = (id) => echoOf(id, textOf(id, 20 + (id % 17), "grüße 温度 😀"));

/** The whole HTTP request. For `echo` on a port of five digits, its head is 12 headers in 333 bytes. */
export function httpRequest(
  { tool, version, body, agent = "node", token, method = "tools/call" }: Call,
  port: number,
): string {
  return [
    "POST /mcp HTTP/1.1",
    `host: 127.0.0.1:${port}`,
    "connection: keep-alive",
    "content-type: application/json",
    "accept: application/json, text/event-stream",
    `mcp-protocol-version: ${version}`,
    ...(version === MODERN ? [`mcp-method: ${method}`, `mcp-name: ${tool}`] : []),
    ...(token ? [`authorization: Bearer ${token}`] : []),
    "accept-language: *",
    "sec-fetch-mode: cors",
    `user-agent: ${agent}`,
    "accept-encoding: gzip, deflate",
    `content-length: ${Buffer.byteLength(body)}`,
    "",
    body,
  ].join("\r\n");
}

/** Throws unless `reply` is the right answer. */
export function checkReply({ id, expected }: Call, reply: string | undefined): void {
  const message = JSON.parse(reply ?? "null");
  if (message?.id === id && message.result?.content?.[0]?.text === expected && !message.result.isError) return;
  throw new Error(`call ${id} got a wrong reply: ${reply?.slice(0, 300)}`);
}
