// The HTTP+SSE transport of 2024-11-05: a client holds one stream for all replies, and posts its messages beside it.
import { Channel } from "../../src/channel";
import { receive } from "../../src/dispatch";
import { busy } from "../../src/errors";
import { Streams } from "../../src/features/streams";
import { deepFreeze } from "../../src/freeze";
import type { JsonWriter } from "../../src/json/writer";
import type { Service } from "../../src/server";
import { randomHex } from "../../src/session";
import { ACCEPTED, EVENT } from "../../src/transport";
import type { Connection } from "../http/connection";
import type { Head } from "../http/head";
import { refusal } from "../http/refusal";
import { notAllowed, type Action, type Routes } from "../http/routes";

const ENDPOINT = "/messages?sessionId=";

/** Every message to one client, replies too, as events of its stream. */
class EventChannel extends Channel {
  declare carrier: Connection;
  declare readonly endpoint: string;

  constructor(stream: Connection) {
    super(stream.server, stream.transport);
    this.carrier = stream;
    this.caller = stream.caller;
    this.shared = true;
    this.endpoint = ENDPOINT + randomHex(32);
  }

  override post(text: string, _status: number, rest?: JsonWriter, topic?: unknown): void {
    if (text !== "") return this.carrier.post(text, EVENT, rest, topic);
  }

  abort(): void {
    this.carrier.abort();
  }
}

class EventChannels implements Service {
  declare readonly list: EventChannel[];

  constructor() {
    this.list = [];
  }

  hangUp(channel: Channel): void {
    const at = this.list.findIndex(({ carrier }) => carrier === channel);
    if (at < 0) return;
    // Its session cannot be taken up again, so what was kept for it can go.
    const [{ server, session }] = this.list.splice(at, 1);
    if (session !== undefined) server.endSession(session);
  }
}

/**
 * Serves clients that still speak HTTP+SSE, at /sse.
 *
 * @example http({ port: 80, routes: sse })
 */
export const sse: Routes = deepFreeze({ paths: ["/sse", "/messages"], route });

function route(connection: Connection, { verb, target }: Head, path: string): Action {
  const wanted = path === "/sse" ? "GET" : "POST";
  if (verb !== wanted) throw notAllowed(connection, wanted);
  return verb === "GET" ? openStream : postTo(target.slice(0, ENDPOINT.length * 4));
}

function openStream(connection: Connection): void {
  const { server } = connection;
  const channel = new EventChannel(connection);
  server.service(Streams).hold(connection);
  server.service(EventChannels).list.push(channel);
  connection.sendEvent(`event: endpoint\ndata: ${channel.endpoint}\n\n`);
}

function postTo(target: string): Action {
  return (connection, buffer, start, end) => {
    const { server, caller } = connection;
    const channel = server
      .service(EventChannels)
      .list.find((open) => open.endpoint === target && open.caller === caller);
    if (channel === undefined) throw refusal(404, "That stream has closed. Open /sse again.");
    // Replies wait in memory for a stream that is not read, and so would a refusal.
    if (channel.carrier.blocked && !server.hasRoom(server.limits.maxHeldBytes >> 1))
      throw busy("the stream is not being read");
    connection.respondEmpty(ACCEPTED);
    // Returned, so that XS reuses this frame and leaves the handler more stack.
    return receive(channel, buffer, start, end);
  };
}
