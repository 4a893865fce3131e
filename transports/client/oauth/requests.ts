// OAuth's HTTP requests. None carries an access token, and each goes only where secrets may.
import type { Call } from "../../../src/client/call";
import { readObject, type JsonMap } from "../../../src/client/json";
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
  /** Undefined unless the body is a JSON object. It counts as the call's until its next request. */
  readonly json: JsonMap | undefined;
}

/** Throws unless the URL is https. Only a server that is itself on loopback may name plain http there. */
export function endpoint(text: string, server: Url): Url {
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
    onMessage: (message) => void (answer.json = readObject(message, call)),
  });
  return answer;
}
