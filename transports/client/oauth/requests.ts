// OAuth's HTTP requests. None carries an access token, and each goes only where secrets may.
import type { Call } from "../../../src/client/call";
import { checkedText, type JsonMap } from "../../../src/client/json";
import { parseNames } from "../../../src/engine";
import { quote } from "../../../src/errors";
import type { Span } from "../../../src/json/cursor";
import { isLoopback } from "../../loopback";
import type { Agent } from "../http/agent";
import { mediaTypeOf } from "../http/connection";
import { parseUrl, type Url } from "../http/url";

/** What one renewal works with. */
export interface Flow {
  readonly agent: Agent;
  readonly call: Call;
  readonly server: Url;
}

export interface Answer {
  readonly status: number;
  /** The members of the body that are of use, if it is JSON. */
  readonly json: JsonMap | undefined;
}

export const MAX_URL_CHARS = 512;

// Written as properties, so that the linker has the names and they cost no RAM.
// prettier-ignore
const NAMES = Object.freeze(Object.keys({
  resource: 0, authorization_servers: 0, scopes_supported: 0, issuer: 0, authorization_endpoint: 0, token_endpoint: 0,
  registration_endpoint: 0, code_challenge_methods_supported: 0, token_endpoint_auth_methods_supported: 0,
  client_id_metadata_document_supported: 0, authorization_response_iss_parameter_supported: 0,
  client_id: 0, client_secret: 0, token_endpoint_auth_method: 0, access_token: 0, refresh_token: 0, token_type: 0,
  error: 0, error_description: 0,
}));

/** An issuer's metadata is long, and most of it is of no use here, so the rest is never built. */
function readMembers(message: Span, call: Call): JsonMap {
  const object = Object(parseNames(checkedText(message, call), NAMES));
  call.countRaw(message.end - message.start);
  return new Map(NAMES.map((name) => [name, object[name]]));
}

/** Throws unless the URL is https. Only a server that is itself on loopback may name plain http there. */
export function endpoint(text: string, server: Url): Url {
  if (text.length > MAX_URL_CHARS) throw new Error(`${quote(text)} is over ${MAX_URL_CHARS} characters`);
  const url = parseUrl(text);
  if (isLoopback(url.host) ? isLoopback(server.host) : url.secure) return url;
  throw new Error(`${quote(url.origin)} must be https, or be on loopback as the MCP server is`);
}

/** A GET, or with a body a POST. */
export async function fetchJson(flow: Flow, address: string, headers = "", body?: ArrayBuffer): Promise<Answer> {
  const { agent, call, server } = flow;
  const answer: { status: number; json: JsonMap | undefined } = { status: 0, json: undefined };
  call.relax();
  // Leaves the callers' frames behind, for the stack's sake.
  await undefined;
  await agent.fetchFor(call, {
    verb: body ? "POST" : "GET",
    url: endpoint(address, server),
    headers: `Accept: application/json\r\n${headers}`,
    body,
    repeatable: !body,
    onHead(status, head) {
      const type = mediaTypeOf(head);
      answer.status = status;
      return status < 300 ? type !== "text/html" && type !== "text/event-stream" : !!body && type.endsWith("json");
    },
    onMessage: (message) => void (answer.json = readMembers(message, call)),
  });
  return answer;
}
