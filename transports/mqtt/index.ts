import { quote } from "../../src/errors";
import { randomHex } from "../../src/session";
import type { Transport } from "../../src/transport";
import { wholeBytesFor } from "../parts";
import { isLevel, isReserved, isTopic } from "./address";
import type { Body } from "./decode";
import type { MqttOptions } from "./options";
import type { Peer } from "./peer";
import { MqttTransport, type Presence } from "./transport";

export type { MqttOptions } from "./options";

/** Requests on PREFIX/SERVER/req, and replies on the Response Topic or on PREFIX/CLIENT/resp. */
class RequestTopics extends MqttTransport {
  /** With its slash. */
  declare private prefix: string;
  declare private requests: string;

  protected prepare(path: string): void {
    const { name, limits } = this.server;
    if (!isLevel(name) || name === "req") {
      throw new Error(
        `The name ${quote(name)} cannot be in a topic. Use printable ASCII without /, + and #, and not "req".`,
      );
    }
    this.prefix = `${path || "mcp"}/`;
    this.requests = `${this.prefix}${name}/req`;
    this.wholeBytes = wholeBytesFor(limits);
    this.splits = true;
  }

  protected presence(): Presence {
    const { prefix, requests } = this;
    const { name, app } = this.server;
    return {
      clientId: this.options.clientId ?? (prefix + name).replaceAll("/", "-"),
      filters: [requests, `${requests}/+`],
      willTopic: `${prefix}${name}/presence`,
      will: '{"status":"offline"}',
      online: JSON.stringify({ status: "online", name, version: app.implementation.version, boot: randomHex(8) }),
    };
  }

  protected route(topic: string, body: Body): Peer | undefined {
    const requests = this.requests;
    let reply = body.responseTopic;
    if (topic !== requests) {
      const client = topic.slice(requests.length + 1);
      if (topic !== requests.concat("/", client) || client === "" || client.includes("/")) {
        return this.ignore(topic, "the client id must be one level of printable ASCII");
      }
      reply ??= this.prefix.concat(client, "/resp");
    }
    if (reply === undefined)
      return this.ignore(topic, `it has no Response Topic. Without MQTT 5, use ${requests}/CLIENT`);
    const known = this.peers.recall(reply);
    if (known !== undefined) return known;
    const prefix = this.prefix;
    if (isTopic(reply) && reply.startsWith(prefix) && !isReserved(reply)) return this.meet(reply, prefix.length);
    return this.ignore(topic, `replies cannot go to ${quote(reply)}. Use a topic such as ${prefix}CLIENT/resp`);
  }
}

/**
 * Serves through an MQTT broker, and keeps reconnecting to it.
 *
 * @example serve(app, { transports: [mqtt({ url: "mqtt://broker.local", username, password })], token });
 */
export function mqtt(options: MqttOptions): Transport {
  return new RequestTopics(options);
}
