import type { Dial } from "../outbound";

export interface MqttOptions {
  /** `mqtt://host` or `mqtts://host`, with a port if it is not the usual one. A path replaces the prefix `mcp`. */
  readonly url: string;
  readonly username?: string;
  readonly password?: string;
  /** For `mqtts://`: `tls()` from "mcp-xs/mqtt-tls". */
  readonly tls?: Dial;
  /** Asks for no token, and serves whoever the broker lets publish to the device's topics. */
  readonly trustBrokerAccessRules?: boolean;
  /** The default follows from the server's name. It has to stay the same from one connection to the next. */
  readonly clientId?: string;
  /** A dead broker is noticed within this time. The default is 30. */
  readonly keepAliveSeconds?: number;
  /** The default is MQTT 5, and 3.1.1 for a broker that says it lacks that. */
  readonly version?: "5" | "3.1.1";
  /** The device is subscribed and announced. `topic` is where requests go. */
  onOnline?(topic: string): void;
  /** A connection has failed or ended, and another will be tried. */
  onOffline?(reason: string): void;
}
