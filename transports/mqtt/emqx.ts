// EMQX's "MCP over MQTT", as specified in mqtt-ai/mcp-over-mqtt for MCP 2025-03-26.
import { decodeLoosely } from "../../src/engine";
import { quote } from "../../src/errors";
import { locate } from "../../src/json/locate";
import type { Channel } from "../../src/channel";
import type { Transport } from "../../src/transport";
import { isLevel, isTopic } from "./address";
import type { Body } from "./decode";
import { joinFields, subscribePacket, unsubscribePacket, USER_PROPERTY } from "./encode";
import type { MqttOptions } from "./options";
import type { Peer } from "./peer";
import { MqttTransport, type Presence } from "./transport";

export interface EmqxOptions extends Omit<MqttOptions, "version"> {
  /** The `server-name`, such as "garden/greenhouse". The default is the URL's path, or else the server's name. */
  readonly serverName?: string;
}

const COMPONENT: readonly (number | string)[] = Object.freeze([USER_PROPERTY, "MCP-COMPONENT-TYPE", "mcp-server"]);
const CLIENT_ID = "MCP-MQTT-CLIENT-ID";
const SUGGESTED_NAME = "MCP-SERVER-NAME";
const RPC = "$mcp-rpc/";
const CLIENT_PRESENCE = "$mcp-client/presence/";
const CLIENT_CAPABILITY = "$mcp-client/capability/";
const DISCONNECTED = '{"jsonrpc":"2.0","method":"notifications/disconnected"}';
const NOTIFICATION = '{"jsonrpc":"2.0","method":"notifications/';

class EmqxTopics extends MqttTransport {
  declare readonly options: EmqxOptions;
  declare private id: string;
  declare private serverName: string;
  /** `/server-id/server-name`, with which each of the server's topics ends. */
  declare private ending: string;
  declare private lastPacketId: number;
  /** The changes that have gone out in this turn. Each client's listener sends them, and all share one topic. */
  declare private broadcast: string[] | undefined;

  protected prepare(path: string): void {
    const { name, limits } = this.server;
    this.id = this.options.clientId ?? name;
    const serverName = this.options.serverName ?? (path || name);
    if (!isLevel(this.id) || !isTopic(serverName)) {
      throw new Error(
        `${quote(this.id)} and ${quote(serverName)} must be printable ASCII without + and #, and the first without /.`,
      );
    }
    this.rename(serverName);
    this.properties = joinFields([...COMPONENT, USER_PROPERTY, CLIENT_ID, this.id]);
    this.wholeBytes = limits.maxBodyBytes;
    this.splits = false;
    this.lastPacketId = 1;
  }

  protected presence(): Presence {
    const { id, ending, serverName } = this;
    const { implementation, instructions } = this.server.app;
    const params = { server_name: serverName, description: instructions?.slice(0, 256) ?? this.server.name };
    return {
      clientId: id,
      properties: [...COMPONENT, USER_PROPERTY, "MCP-META", JSON.stringify({ version: implementation.version })],
      filters: [`$mcp-server${ending}`],
      willTopic: `$mcp-server/presence${ending}`,
      will: "",
      online: JSON.stringify({ jsonrpc: "2.0", method: "notifications/server/online", params }),
    };
  }

  override onAccepted(answer: Body): void {
    const suggested = answer.userValue;
    if (suggested !== undefined && suggested !== this.serverName && isTopic(suggested)) {
      // The will was given before the name, so it takes another connection.
      this.rename(suggested);
      return this.lose(`it has named the server ${quote(suggested)}`);
    }
    this.userProperty = CLIENT_ID;
    super.onAccepted(answer);
  }

  override send(channel: Channel, text: string, more: boolean): boolean {
    if (more || !text.startsWith(NOTIFICATION) || (channel.root as Peer).draft) return super.send(channel, text, more);
    const method = text.slice(NOTIFICATION.length, text.indexOf('"', NOTIFICATION.length));
    if (method !== "resources/updated" && !method.endsWith("/list_changed")) return super.send(channel, text, more);
    if (this.broadcast === undefined) Promise.resolve().then(() => (this.broadcast = undefined));
    if ((this.broadcast ??= []).includes(text) || this.connection === undefined) return true;
    this.broadcast.push(text);
    const topic = joinFields([`$mcp-server/capability${this.ending}`]);
    return this.connection.publish(topic, this.properties!, text, Infinity) || (channel.root as Peer).stall(channel);
  }

  override onSessionBegun(peer: Peer): void {
    this.connection?.transmit(subscribePacket(true, this.packetId(), this.filtersOf(peer)));
  }

  override onSessionEnded(peer: Peer): void {
    this.connection?.publish(peer.field, this.properties!, DISCONNECTED, Infinity);
    this.connection?.transmit(unsubscribePacket(this.packetId(), this.filtersOf(peer)));
  }

  protected route(topic: string, body: Body): Peer | undefined {
    const { ending, peers } = this;
    if (topic === `$mcp-server${ending}`) {
      const client = body.userValue ?? "";
      const reply = RPC + client + ending;
      if (isLevel(client)) return peers.recall(reply) ?? this.meet(reply, RPC.length);
      return this.ignore(topic, `${CLIENT_ID} must be one level of printable ASCII`);
    }
    const isRpc = topic.startsWith(RPC);
    const peer = peers.recall(isRpc ? topic : RPC + topic.slice(topic.lastIndexOf("/") + 1) + ending);
    if (peer?.session === undefined) return this.ignore(topic, "that client has no session");
    if (!saysDisconnected(body)) return topic.startsWith(CLIENT_PRESENCE) ? undefined : peer;
    peers.dismiss(peer);
  }

  /** Clients take the will for the end of their sessions, and the subscriptions have gone with the connection. */
  protected override drop(): void {
    super.drop();
    for (const peer of this.peers.all()) this.peers.dismiss(peer);
    this.userProperty = SUGGESTED_NAME;
  }

  private rename(serverName: string): void {
    this.serverName = serverName;
    this.ending = `/${this.id}/${serverName}`;
    this.userProperty = SUGGESTED_NAME;
  }

  private filtersOf({ topic }: Peer): string[] {
    const client = topic.slice(RPC.length, -this.ending.length);
    return [topic, CLIENT_PRESENCE + client, CLIENT_CAPABILITY + client];
  }

  /** Never 0, nor the 1 of the first subscription. */
  private packetId(): number {
    return (this.lastPacketId = Math.max(2, (this.lastPacketId + 1) & 0xffff));
  }
}

function saysDisconnected({ buffer, at: start, end }: Body): boolean {
  if (end - start > 512 || !decodeLoosely(buffer, start, end)?.includes("disconnected")) return false;
  const method = locate({ buffer, start, end }, ["method"]);
  return (
    method !== undefined &&
    decodeLoosely(buffer, method.start, method.end)?.replace("\\/", "/") === '"notifications/disconnected"'
  );
}

/**
 * Serves through an MQTT 5 broker on the `$mcp-…` topics, for clients of EMQX's "MCP over MQTT".
 *
 * @example serve(app, { transports: [emqx({ url, serverName: "garden/greenhouse", trustBrokerAccessRules: true })] });
 */
export function emqx(options: EmqxOptions): Transport {
  return new EmqxTopics({ ...options, version: "5" });
}
