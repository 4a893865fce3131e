// Where the router is, and which keys a device has. It has nothing of an engine, so the command line uses it too.

export const DEFAULT_PREFIX = "mcp";
const DEFAULT_PORT = 7447;
const MAX_CHUNK_CHARS = 64;

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

/** Reads an endpoint as Zenoh writes it. The scheme and the port may be left out. */
export function parseEndpoint(text: string): Endpoint {
  const written = `${text}`.trim();
  const authority = written.startsWith("tcp/") ? written.slice(4) : written;
  const colon = authority.indexOf(":", authority.indexOf("]") + 1);
  const name = colon < 0 ? authority : authority.slice(0, colon);
  const host = name[0] === "[" ? name.slice(1, -1) : name;
  const port = colon < 0 ? DEFAULT_PORT : Number(authority.slice(colon + 1));
  const isHost = host !== "" && [...host].every((one) => one > " " && one <= "~" && !"/?#@".includes(one));
  if (isHost && port > 0 && port === (port & 0xffff)) return { host, port };
  throw new Error("A Zenoh router's endpoint must look like tcp/router.local:7447. Only TCP is supported.");
}

/** Whether the text can stand between two slashes of a key, and matches only itself. */
export function isChunk(text: string): boolean {
  if (text === "" || text.length > MAX_CHUNK_CHARS || text[0] === "@") return false;
  for (let at = text.length; at-- > 0;) {
    const one = text[at];
    if (one < " " || one > "~" || "/*$?#;".includes(one)) return false;
  }
  return true;
}

export function checkPrefix(prefix: string): void {
  if (prefix.length <= MAX_CHUNK_CHARS && prefix.split("/").every(isChunk)) return;
  throw new Error('A Zenoh prefix must be like "mcp" or "site/mcp": printable ASCII without *, $, ?, # and ;.');
}
