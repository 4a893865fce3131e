// The simulator's MQTT transport. The same on both engines.
import type { mqtt, MqttOptions } from "mcp-xs/mqtt";
import type { Settings } from "./settings";

function onOnline(this: MqttOptions, topic: string): void {
  console.error(`Serving MCP through ${this.url} on the topic ${topic}`);
}

function onOffline(this: MqttOptions, reason: string): void {
  console.error(`No connection to ${this.url}: ${reason}. Trying again.`);
}

/** Makes the transport with `binding`, and has it print what becomes of its connection. */
export function announcedMqtt(
  binding: typeof mqtt,
  settings: Settings,
  tls?: MqttOptions["tls"],
): ReturnType<typeof mqtt> {
  return binding(Object.assign(settings.mqtt!, { onOnline, onOffline }, tls && { tls }));
}
