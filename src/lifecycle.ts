// The methods that every server has.
import { invalidParams, invalidRequest } from "./errors";
import type { Extension } from "./extension";
import { deepFreeze } from "./freeze";
import { prewritten } from "./json/writer";
import { withCacheHints } from "./list";
import { fieldNames, type Fields } from "./message";
import type { Request } from "./request";
import type { Server } from "./server";
import { CAPABILITY_NAMES, Sessions } from "./session";
import { LEGACY_VERSIONS, MODERN, NEWEST_LEGACY, SERVER_INFO_KEY, SUPPORTED_VERSIONS } from "./versions";

const VERSIONS = prewritten(SUPPORTED_VERSIONS);
const INITIALIZE_NAMES = fieldNames("protocolVersion", "capabilities", ...CAPABILITY_NAMES);

function initialize(request: Request): Fields {
  const { server, channel } = request;
  if (channel.origin !== channel) throw invalidRequest("initialize cannot be part of a batch");
  const { protocolVersion: asked = NEWEST_LEGACY, capabilities } = request.fields(INITIALIZE_NAMES);
  if (typeof asked !== "string") throw invalidParams('"protocolVersion" must be a string');
  const protocolVersion = LEGACY_VERSIONS.includes(asked) ? asked : NEWEST_LEGACY;
  channel.session = (server.sessions ??= new Sessions()).begin(protocolVersion, capabilities);
  const { legacyCapabilities, instructions } = server.app;
  return { protocolVersion, capabilities: legacyCapabilities, serverInfo: infoOf(server), instructions };
}

function infoOf({ app, name }: Server): object {
  return name === app.name ? app.writtenImplementation : { ...app.implementation, name };
}

function discover(request: Request): Fields {
  const { app } = request.server;
  const { modernCapabilities: capabilities, instructions } = app;
  const _meta = { [SERVER_INFO_KEY]: infoOf(request.server) };
  const result = { resultType: "complete", supportedVersions: VERSIONS, capabilities, instructions, _meta };
  return withCacheHints(request, result, app);
}

function cancel(notification: Request): undefined {
  const { server, channel } = notification;
  const id = notification.identifier("params", "requestId");
  const calls = (server.calls?.list ?? []).filter((request) => {
    if (request.id !== id || request.ended || request.caller !== channel.caller) return false;
    const { client } = request.channel.root;
    if (client !== undefined || channel.root.client !== undefined) return client === channel.root.client;
    // Ids are unique only within one client. Over HTTP a 2026 client cancels by closing, and has no session.
    return request.channel.root === channel.root || (!channel.shared && isOfSender(request, notification));
  });
  if (calls.length === 1) calls[0].cancel();
}

function isOfSender(request: Request, { session, protocolVersion }: Request): boolean {
  if (request.channel.shared) return false;
  // Closing does not cancel a call that is to outlast its connection, so its caller and id have to do.
  if (request.protocolVersion === MODERN) return request.lasting === true && protocolVersion === MODERN;
  return request.session === session;
}

function ping(): Fields {
  return {};
}

export const LIFECYCLE: Extension = deepFreeze({
  methods: [
    { name: "initialize", era: "legacy", handle: initialize },
    { name: "ping", era: "legacy", handle: ping },
    { name: "server/discover", era: "modern", handle: discover },
    { name: "notifications/cancelled", handle: cancel },
  ],
});
