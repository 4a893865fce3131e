// JSON-RPC: from a message's bytes to its handler.
import { openBatch, type Batch } from "./batch";
import type { Channel } from "./channel";
import { invalidParams, invalidRequest, methodNotFound, toRpcError } from "./errors";
import { locate } from "./json/locate";
import { isFields, type Fields } from "./message";
import { channelVersion, negotiate } from "./negotiation";
import { Request } from "./request";
import { ACCEPTED } from "./transport";
import { MODERN } from "./versions";

/** Handles one message, whose bytes must then stay as they are. It ends the exchange now or later, and never throws. */
export function receive(channel: Channel, buffer: ArrayBuffer, start: number, end: number): void {
  const request = new Request(channel, buffer, start, end);
  let batch: Batch | undefined;
  try {
    const kind = readEnvelope(request);
    if (kind === REQUEST) run(request);
    else if (kind === BATCH) batch = openBatch(request);
    else accept(request, kind);
  } catch (thrown) {
    refuse(request, thrown);
  }
  // A tail call, so that the handlers of a batch have nearly as much stack as any other.
  if (batch) return batch.run(receive);
}

/** Ends an exchange with an error, also when the message could not be parsed. */
export function refuse(message: Request, thrown: unknown): void {
  const { server } = message;
  message.id ??= message.identifier("id");
  if (
    message.method === undefined &&
    server.onResponse &&
    !locate(message, ["method"]) &&
    locate(message, ["result"])
  ) {
    // The id is that of our own question, and the call that asked it should not wait on.
    server.onResponse(message, toRpcError(thrown));
    message.id = undefined;
  }
  message.fail(thrown);
}

const REQUEST = 0;
const NOTIFICATION = 1;
const RESPONSE = 2;
const BATCH = 3;

/** Fills in the request. A function of its own, so that nothing holds the first parse while the handler runs. */
function readEnvelope(request: Request): number {
  const message = request.parse() as Fields | null;
  const channel = request.channel;
  if (channel.caller === undefined) channel.identify!(request, request.text!);
  if (message?.jsonrpc !== "2.0") {
    if (Array.isArray(message)) return BATCH;
    throw invalidRequest('a message must be an object with "jsonrpc": "2.0"');
  }
  const id = message.id;
  const method = message.method;
  const params = message.params;
  const session = channel.session;
  if (session !== undefined) request.session = session;
  if (typeof method !== "string") {
    if (method === undefined && (request.has("result") || request.has("error"))) return RESPONSE;
    throw invalidRequest('"method" must be a string');
  }
  request.method = method;
  if (id !== undefined) request.id = request.writtenId(id);
  if (params?.constructor === Object) request.params = params as Fields;
  else if (params !== undefined) {
    // One of the names that were kept may be "constructor".
    if (isFields(params)) request.params = params;
    else if (!Array.isArray(params)) throw invalidRequest('"params" must be an object');
    else if (id !== undefined) throw invalidParams("they must be an object, not an array");
  }
  return id === undefined ? NOTIFICATION : REQUEST;
}

function run(request: Request): void {
  const method = request.method;
  const app = request.server.app;
  const modern = (request.protocolVersion = negotiate(request.channel, method, request.params)) === MODERN;
  const handle = (modern ? app.modern : app.legacy).get(method);
  if (!handle) throw methodNotFound(method, modern);
  const inspect = app.inspect;
  if (inspect && inspect(request) === true) return;
  const outcome = handle(request);
  if (typeof outcome === "string") return request.reply(outcome);
  if (outcome instanceof Promise) request.server.pendingCalls().track(request, outcome);
  else if (outcome !== undefined) {
    request.forgetFields();
    return request.reply(outcome);
  }
}

/** A notification or a response is never answered, whatever goes wrong. */
function accept(message: Request, kind: number): void {
  const { server, channel } = message;
  message.protocolVersion = channelVersion(channel);
  message.ended = true;
  try {
    if (kind === RESPONSE) server.onResponse?.(message);
    else {
      const { notifications, inspect } = server.app;
      const handle = notifications.get(message.method);
      const outcome = !handle || inspect?.(message) === true ? undefined : handle(message);
      if (outcome instanceof Promise) server.pendingCalls().track(message, outcome);
    }
    server.onEnded?.(message, undefined);
  } catch (thrown) {
    server.onEnded?.(message, toRpcError(thrown));
  }
  channel.post("", ACCEPTED);
}
