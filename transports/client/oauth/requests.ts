// OAuth's HTTP requests. None carries an access token, and each goes only where secrets may.
import type { Call } from "../../../src/client/call";
import { ClientError, UNREACHABLE } from "../../../src/client/errors";
import { readMembers, type JsonMap } from "../../../src/client/json";
import { quote } from "../../../src/errors";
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

/** An issuer's metadata is long, and only these members of any answer are of use. */
const NAMES = Object.freeze([
  ...["resource", "authorization_servers", "scopes_supported", "issuer"],
  ...["authorization_endpoint", "token_endpoint", "registration_endpoint"],
  ...["code_challenge_methods_supported", "token_endpoint_auth_methods_supported"],
  ...["client_id_metadata_document_supported", "authorization_response_iss_parameter_supported"],
  ...["client_id", "client_secret", "token_endpoint_auth_method"],
  ...["access_token", "refresh_token", "token_type", "error", "error_description"],
]);

/** Throws unless the URL is https. Only a server that is itself on loopback may name plain http there. */
export function endpoint(text: string, server: Url): Url {
  if (text.length > MAX_URL_CHARS) throw new Error(`${quote(text)} is over ${MAX_URL_CHARS} characters`);
  const url = parseUrl(text);
  if (isLoopback(url.host) ? isLoopback(server.host) : url.secure) return url;
  throw new Error(`${quote(url.origin)} must be https, or be on loopback as the MCP server is`);
}

/** The error for an answer. An issuer that is down has refused nothing, so a subscription tries again. */
export function failureFor(status: number, message: string): Error {
  return status >= 500 || status === 429
    ? new ClientError(UNREACHABLE, `Authorization failed: ${message}`)
    : new Error(message);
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
    onMessage(message) {
      call.countRaw(message.buffer.byteLength);
      answer.json = readMembers(message, call, NAMES);
    },
  });
  return answer;
}
