// mcp-xs/client-mqtt: another mcp-xs device, through a broker.
import type { ClientTransport, Outgoing, Receiver } from "../../../src/client/transport";
import { quote } from "../../../src/errors";
import { randomHex } from "../../../src/session";
import { checkCharacters } from "../../../src/token";
import { TOKEN_KEY } from "../../meta-token";
import { isLevel, parseBrokerUrl } from "../../mqtt/address";
import { DISCONNECT, packet } from "../../mqtt/encode";
import type { Dial } from "../../outbound";
import { dial } from "../dial";
import { BrokerConnection } from "./connection";

export interface MqttClientOptions {
  /** `mqtt://host` or `mqtts://host`, with a port if it is not the usual one. A path replaces the prefix `mcp`. */
  readonly url: string;
  /** The name of the device. */
  readonly server: string;
  /** The device's token. */
  readonly token?: string;
  /** The broker's. */
  readonly username?: string;
  readonly password?: string;
  /** For `mqtts://`: `tls()` from "mcp-xs/client-tls". */
  readonly tls?: Dial;
  /** Its name at the broker, and its level in the topics. The default is a new random one for each connection. */
  readonly clientId?: string;
  /** A dead broker is noticed within this time. The default is 30. */
  readonly keepAliveSeconds?: number;
}

class MqttTransport implements ClientTransport {
  declare private readonly options: MqttClientOptions;
  declare private receiver: Receiver;
  declare private connection: BrokerConnection | undefined;

  constructor(options: MqttClientOptions) {
    const { url, server, token, tls, clientId = "any", keepAliveSeconds = 1 } = options;
    if (parseBrokerUrl(url).secure !== (tls !== undefined)) {
      throw new Error('mqtts:// goes with the option `tls`, from "mcp-xs/client-tls".');
    }
    for (const name of [server, clientId]) {
      if (!isLevel(name) || name === "req") throw new Error(`The name ${quote(name)} cannot be a level of a topic.`);
    }
    if (!(keepAliveSeconds > 0 && keepAliveSeconds === (keepAliveSeconds & 0xffff))) {
      throw new Error("keepAliveSeconds must be a whole number from 1 to 65535.");
    }
    if (token !== undefined) checkCharacters(token, "The token");
    this.options = options;
  }

  get meta(): object | undefined {
    return this.options.token ? { [TOKEN_KEY]: this.options.token } : undefined;
  }

  open(receiver: Receiver): void {
    if (this.receiver) throw new Error("A transport serves one client");
    this.receiver = receiver;
  }

  send(message: Outgoing): void {
    if (this.connection?.closed !== false) this.connect();
    this.connection!.send(message);
  }

  /** A call that ends before the broker is ready must not run later. */
  release(message: Outgoing): void {
    const { connection } = this;
    if (connection?.waiting) connection.waiting = connection.waiting.filter((other) => other !== message);
  }

  close(): void {
    this.connection?.write(packet(DISCONNECT));
    this.connection?.close();
  }

  private connect(): void {
    const { url, server, username, password, tls, keepAliveSeconds = 30 } = this.options;
    const { host, port, path } = parseBrokerUrl(url);
    // At most 23 letters and digits, which every broker has to take.
    const clientId = this.options.clientId ?? `client${randomHex(16)}`;
    const route = { prefix: path || "mcp", server, clientId, keepAliveSeconds };
    dial((this.connection = new BrokerConnection(this.receiver, route, username, password)), host, port, tls);
  }
}

/**
 * Reaches an mcp-xs device that serves through an MQTT broker. Throws on a mistake in the options.
 *
 * @example mqtt({ url: "mqtt://broker.local", server: "lamp", token });
 */
export function mqtt(options: MqttClientOptions): ClientTransport {
  return new MqttTransport(options);
}
