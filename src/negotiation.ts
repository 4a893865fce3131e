// Which revision a request speaks, and whether its headers say the same as its body.
import type { Channel } from "./channel";
import { encodeBase64, encodeText } from "./engine";
import { HEADER_MISMATCH, invalidParams, quote, RpcError, UNSUPPORTED_VERSION } from "./errors";
import { isFields, type Fields } from "./message";
import type { Request } from "./request";
import { versionOf } from "./session";
import { BATCHING, CAPABILITIES_KEY, LEGACY_VERSIONS, MODERN, SUPPORTED_VERSIONS, VERSION_KEY } from "./versions";

/** The revision of a request. Throws if it is unsupported, or if what it requires is missing. */
export function negotiate(channel: Channel, method: string, params: Fields | undefined): string {
  // Literal names, because XS looks a computed one up in its key table each time.
  const meta = params?._meta as Fields | undefined;
  const stated = meta?.["io.modelcontextprotocol/protocolVersion"];
  const mirror = channel.mirror;
  if (stated === undefined) {
    // A version that we lack gets a counter-offer from `initialize`, whatever the header says.
    if (method === "initialize") return BATCHING;
    const version = channelVersion(channel);
    if (version === MODERN || method === "server/discover") throw missingMeta(VERSION_KEY, "a string");
    return version;
  }
  if (typeof stated !== "string") throw missingMeta(VERSION_KEY, "a string");
  if (mirror && mirror.version !== stated) throw mismatch("MCP-Protocol-Version", mirror.version, stated);
  if (stated !== MODERN) return supported(stated);
  const declared = meta!["io.modelcontextprotocol/clientCapabilities"];
  if (declared?.constructor !== Object && !isFields(declared)) throw missingMeta(CAPABILITIES_KEY, "an object");
  if (mirror && mirror.method !== method) throw mismatch("Mcp-Method", mirror.method, method);
  return MODERN;
}

/** The revision of a message that names none in its body. */
export function channelVersion({ mirror, session }: Channel): string {
  const header = mirror?.version;
  if (header !== undefined) return header === MODERN ? MODERN : supported(header);
  return (session === undefined ? undefined : versionOf(session)) ?? BATCHING;
}

function supported(version: string): string {
  if (LEGACY_VERSIONS.includes(version)) return version;
  const data = { supported: SUPPORTED_VERSIONS, requested: version };
  throw new RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", data, 400);
}

function missingMeta(key: string, type: string): RpcError {
  return invalidParams(`params._meta["${key}"] must be ${type}`, 400);
}

/** Throws unless a header holds the body's value, plainly or in the base64 form for what a header cannot hold. */
export function expectHeader(name: string, header: string | undefined, value: string): void {
  if (header === undefined) throw mismatch(name, header, value);
  if (header.startsWith("=?base64?") && header.endsWith("?=")) {
    if (header.length > value.length && header === base64Header(value)) return;
  } else if (header === value && !header.includes("\x7f")) return;
  throw mismatch(name, header, value);
}

export function base64Header(value: string): string {
  return `=?base64?${encodeBase64(new Uint8Array(encodeText(value)))}?=`;
}

export function mismatch(name: string, header: string | undefined, value: string | undefined): RpcError {
  const found = header === undefined ? "is missing" : `is ${quote(header)}`;
  const message = `Header mismatch: ${name} ${found}, and the body has ${value === undefined ? "no value" : quote(value)}`;
  return new RpcError(HEADER_MISMATCH, message, undefined, 400);
}

/** The string in `params` that says what to run. In 2026 the Mcp-Name header has to agree with it. */
export function targetName(request: Request, field: string, value: unknown): string {
  if (typeof value !== "string") throw invalidParams(`"${field}" must be a string`);
  const mirror = request.channel.mirror;
  if (mirror && mirror.name !== value && request.protocolVersion === MODERN) {
    expectHeader("Mcp-Name", mirror.name, value);
  }
  return value;
}
