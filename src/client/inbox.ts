// Where a server's message goes: to the request that it answers, to the app, or nowhere.
import { textOf, type Span } from "../json/cursor";
import { locate } from "../json/locate";
import { Share } from "./budget";
import { badReply } from "./errors";
import type { Exchange } from "./exchange";
import { mapIn, memberIn, readObject, textIn, type JsonMap } from "./json";
import { plain } from "./plain";
import { takeRequest } from "./questions";
import type { Session } from "./session";
import type { Notification, Progress } from "./types";

const MAX_DIGITS = 16;

/** Never throws. A fault ends the exchange in whose response it came, and on a shared stream is only logged. */
export function route(session: Session, message: Span, origin: Exchange | undefined): void {
  const share = new Share(session);
  try {
    // The body of an HTTP refusal is about its request, whatever id it has.
    if (origin !== undefined && origin.status >= 300) origin.answer(message);
    else if (locate(message, ["method"]) === undefined) takeReply(session, message, origin);
    else if (locate(message, ["id"]) !== undefined) takeRequest(session, message);
    else takeNotification(session, readObject(message, share), origin);
  } catch (thrown) {
    if (origin === undefined) session.log("A message was dropped", thrown);
    else origin.abandon(badReply(thrown));
  }
  share.count(0);
}

export function refuse(session: Session, error: Error, remains: readonly Span[]): void {
  try {
    for (const span of remains) {
      // The id of the server's own request is none of ours.
      if (locate(span, ["method"])) break;
      const exchange = answeredBy(session, span);
      if (exchange) return exchange.fail(error);
    }
  } catch {
    // What remains is no JSON.
  }
  session.log("A message was dropped", error);
}

function answeredBy({ exchanges }: Session, message: Span): Exchange | undefined {
  const span = locate(message, ["id"]);
  const id = span && span.end - span.start <= MAX_DIGITS ? Number(textOf(span)) : NaN;
  return exchanges.find((exchange) => exchange.id === id);
}

function takeReply(session: Session, message: Span, origin: Exchange | undefined): void {
  const exchange = answeredBy(session, message);
  if (origin?.id === undefined) return exchange?.answer(message);
  // A server that could not read the request does not know its id.
  if (exchange === origin || locate(message, ["error"])) return origin.answer(message);
  throw badReply("it is no answer to the request");
}

function takeNotification(session: Session, message: JsonMap, origin: Exchange | undefined): void {
  const method = textIn(message, "method");
  const params: JsonMap = mapIn(message, "params") ?? new Map();
  if (method === undefined) throw badReply('"method" must be a string');
  if (method === "notifications/progress") return takeProgress(session, params);
  const { asked, exchanges } = session;
  const stated = memberIn(params.get("_meta"), "io.modelcontextprotocol/subscriptionId");
  const stream = origin?.id === undefined ? exchanges.find(({ id }) => id !== undefined && id === stated) : origin;
  if (method === "notifications/cancelled") {
    const requestId = params.get("requestId");
    const error = badReply("the server has cancelled it");
    if (typeof requestId !== "object" && asked && JSON.stringify(requestId) === asked.id) asked.call.stop(error);
    // That is how a server ends a subscription on a shared stream.
    exchanges.find((one) => one.id === requestId && one.method === "subscriptions/listen")?.fail(error);
  } else if (method === "notifications/subscriptions/acknowledged") {
    const accepted = mapIn(params, "notifications") ?? new Map();
    return session.subscriptions?.find(({ call }) => call && call === stream?.call)?.onAccepted(plain(accepted));
  }
  const notification: Notification = { method, params: plain(params) };
  session.cache?.invalidate(notification);
  for (const subscription of session.subscriptions?.slice() ?? []) subscription.offer(notification, stream?.call);
  return session.tell(() => session.options.onNotification?.(notification));
}

function takeProgress(session: Session, params: JsonMap): void {
  const token = params.get("progressToken");
  const options = session.exchanges.find(({ id }) => id !== undefined && id === token)?.call.options;
  params.delete("progressToken");
  if (typeof params.get("progress") === "number") session.tell(() => options?.onProgress?.(plain<Progress>(params)));
}
