import { invalidParams, invalidRequest, methodNotFound } from "../../errors";
import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import { RawJson } from "../../json/writer";
import { fieldNames, isFields, type Fields } from "../../message";
import type { Request } from "../../request";
import { clientOf } from "../../session";
import { chargeCall, requireRoomToWait } from "../streams";
import { Changes, LISTS } from "./changes";
import { listChanged, Listener, RESOURCE_UPDATED, SUBSCRIPTION_KEY, topicOf } from "./listener";
import { bytesOf } from "./session-topics";

const FILTER_NAMES = fieldNames("notifications", "resourceSubscriptions", ...LISTS.map((list) => `${list}ListChanged`));
const URI_NAMES = fieldNames("uri");

/** What an open `subscriptions/listen` takes beyond its topics. */
const LISTEN_BYTES = 1280;

/**
 * Lets the app change while it serves, with `server.add`, `server.remove` and `server.resourceUpdated`, and tells the
 * clients that listen.
 *
 * @example defineServer({ name, version, resources, extensions: [changes] });
 */
export const changes: Extension = deepFreeze({
  refinements: {
    tools: { listChanged: true },
    prompts: { listChanged: true },
    resources: { listChanged: true, subscribe: true },
  },
  methods: [
    { name: "subscriptions/listen", era: "modern", handle: listen },
    { name: "resources/subscribe", era: "legacy", handle: subscribe },
    { name: "resources/unsubscribe", era: "legacy", handle: subscribe },
    { name: "notifications/initialized", handle: initialized },
  ],
  Changes,
});

function listen(request: Request): undefined {
  const { server, channel } = request;
  if (channel.replyOnly) throw invalidRequest('listening needs "Accept: text/event-stream"');
  const { topics, notifications } = readFilter(request);
  const service = server.service(Changes);
  const id = new RawJson(request.id!);
  const calls = server.pendingCalls();
  const listener: Listener = new Listener(
    channel,
    id,
    (topic) => topics.includes(topic),
    () => {
      calls.remove(request);
      request.reply({ _meta: { [SUBSCRIPTION_KEY]: id } });
      // Where no stream closes, this ends the request. It comes second, or clients take the end for a fault.
      if (channel.shared) listener.send("notifications/cancelled", { requestId: id });
    },
  );
  requireRoomToWait(server, LISTEN_BYTES + Math.min(bytesOf(topics), server.limits.maxSubscriptionBytes));
  service.listen(listener, topics);
  request.forgetBytes();
  calls.add(request);
  // It has no handler, with its promises and frames.
  chargeCall(request, LISTEN_BYTES - request.heldBytes);
  request.onCancel(() => {
    service.drop(listener);
    calls.remove(request);
  });
  const { listenMs } = channel.root;
  if (listenMs !== undefined) {
    request.lapse = () => service.drop(listener).end();
    request.allow(listenMs);
  }
  listener.send("notifications/subscriptions/acknowledged", { notifications });
}

/** The part of the client's filter that this server can honour, and its topics. */
function readFilter(request: Request): { topics: string[]; notifications: Fields } {
  const { capabilities, extensions } = request.server.app;
  const filter = request.fields(FILTER_NAMES).notifications;
  if (!isFields(filter)) throw invalidParams('"notifications" must be an object');
  const topics: string[] = [];
  const notifications: Fields = {};
  for (const list of LISTS) {
    if (filter[`${list}ListChanged`] !== true || !capabilities[list]) continue;
    notifications[`${list}ListChanged`] = true;
    topics.push(topicOf(listChanged(list)));
  }
  const agree = (field: string, method: string, subjects: readonly string[]): void => {
    notifications[field] = subjects;
    for (const subject of subjects) topics.push(topicOf(method, subject));
  };
  const uris = strings("resourceSubscriptions", filter.resourceSubscriptions);
  if (uris && capabilities.resources) agree("resourceSubscriptions", RESOURCE_UPDATED, uris);
  for (const { subscription } of extensions) {
    const asked =
      subscription && strings(subscription.field, request.read("params", "notifications", subscription.field));
    if (asked) agree(subscription.field, subscription.method, subscription.accept(request, asked));
  }
  return { topics, notifications };
}

function strings(field: string, value: unknown): string[] | undefined {
  if (value === undefined || (Array.isArray(value) && value.every((item) => typeof item === "string"))) return value;
  throw invalidParams(`"${field}" must be an array of strings`);
}

function subscribe(request: Request): Fields {
  const { server, channel, method } = request;
  if (!server.app.capabilities.resources) throw methodNotFound(method, false);
  const { uri } = request.fields(URI_NAMES);
  if (typeof uri !== "string") throw invalidParams('"uri" must be a string');
  const service = server.service(Changes);
  service.subscribe(clientOf(request), uri, method === "resources/subscribe");
  if (channel.shared && !service.isAttached(channel.origin)) service.attach(channel.origin);
  return {};
}

/** Where a client has no stream to open, its notifications start with the end of its handshake. */
function initialized({ server, channel }: Request): undefined {
  if (channel.shared) server.service(Changes).attach(channel.origin);
}
