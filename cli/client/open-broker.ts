import type { Broker, BrokerOptions } from "./broker";

/**
 * Connects to an mqtt://, mqtts:// or zenoh:// URL.
 *
 * @example const broker = await openBroker(url, { ...options, onOnline: (name) => use(broker.transportTo(name)) });
 */
export async function openBroker(url: URL, options: BrokerOptions): Promise<Broker> {
  if (url.protocol === "zenoh:") return new (await import("./zenoh-router")).ZenohRouter(url, options);
  return new (await import("./mqtt-broker")).MqttBroker(url, options);
}
