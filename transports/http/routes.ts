// What a request asks for, decided from its head alone, so that a refusal need not wait for the body.
import { receive } from "../../src/dispatch";
import { quote } from "../../src/errors";
import { asSession, Sessions } from "../../src/session";
import { EVENT } from "../../src/transport";
import { MODERN } from "../../src/versions";
import { checkHost, checkOrigin, checkToken } from "./access";
import type { Connection } from "./connection";
import type { Head } from "./head";
import { refusal } from "./refusal";
import { corsHeaders, preflightHeaders } from "./response";

/** Answers a request whose body has arrived. */
export type Action = (connection: Connection, buffer: ArrayBuffer, start: number, end: number) => void;

/** Serves paths other than the MCP endpoint. */
export interface Routes {
  readonly paths: readonly string[];
  /** Called for a request that has passed the Host, Origin and token checks. Throws to refuse it. */
  route(connection: Connection, head: Head, path: string): Action;
}

/** Tells the connection who is asking, and returns what to do. Throws a refusal. */
export function route(connection: Connection, head: Head): Action {
  const { server } = connection;
  const { allowedHosts, routes } = connection.transport.options;
  connection.caller = undefined;
  checkHost(head, server, allowedHosts);
  if (checkOrigin(head, server)) connection.headers = corsHeaders(head.origin!);
  const path = head.target === "/mcp" ? head.target : pathOf(head.target);
  const other = routes?.paths.includes(path) ? routes : undefined;
  if (path !== "/mcp" && path !== "/" && !other) {
    throw refusal(404, `Not found: ${quote(path)}. The MCP endpoint is /mcp.`);
  }
  // A browser sends no token with a preflight.
  if (head.verb === "OPTIONS") return preflight(head.requestedHeaders);
  connection.caller = checkToken(head, connection);
  if (head.contentEncoding !== undefined && head.contentEncoding.toLowerCase() !== "identity") {
    throw refusal(415, "Send the body without a Content-Encoding");
  }
  return other ? other.route(connection, head, path) : routeEndpoint(connection, head);
}

function routeEndpoint(connection: Connection, head: Head): Action {
  const { server } = connection;
  const { verb, version, method, name, params, accept } = head;
  if (head.session !== undefined && version !== MODERN) {
    const session = (connection.session = connection.sentSession = asSession(head.session, connection.caller!));
    if (session && server.sessions?.hasEnded(session)) throw refusal(404, "The session has ended. Initialize again.");
  }
  connection.mirror = { version, method, name, params };
  if (accept !== undefined && !accept.includes("text/event-stream") && !accept.includes("/*"))
    connection.replyOnly = true;
  if (verb === "POST") return deliver;
  if (verb === "GET" && server.app.Changes && version !== MODERN && accept?.includes("text/event-stream"))
    return listen;
  if (verb === "DELETE" && connection.session !== undefined) return endSession;
  throw notAllowed(connection, "POST");
}

export function notAllowed(connection: Connection, allowed: string): Error {
  connection.headers = `${connection.headers ?? ""}Allow: ${allowed}, OPTIONS\r\n`;
  return refusal(405, `Method not allowed: use ${allowed} here`);
}

/** The path, without a query, a last slash, or the scheme and host that a proxy puts first. */
function pathOf(target: string): string {
  let path = target.split("?", 1)[0];
  if (path.startsWith("http://")) path = path.includes("/", 7) ? path.slice(path.indexOf("/", 7)) : "/";
  return path.length > 1 && path.endsWith("/") ? path.slice(0, -1) : path;
}

export function deliver(connection: Connection, buffer: ArrayBuffer, start: number, end: number): void {
  receive(connection, buffer, start, end);
}

function preflight(requestedHeaders: string | undefined): Action {
  return (connection) => connection.respondEmpty(204, preflightHeaders(requestedHeaders));
}

function listen(connection: Connection): void {
  connection.server.changes().attach(connection);
  connection.post("", EVENT);
}

function endSession(connection: Connection): void {
  const { server, session } = connection;
  (server.sessions ??= new Sessions()).end(session!);
  server.endSession(session!);
  connection.transport.forgetHeads();
  connection.respondEmpty(200);
}
