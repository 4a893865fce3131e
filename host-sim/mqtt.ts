// The simulator's MQTT transport. The same on both engines.
import type { mqtt, MqttOptions } from "mcp-xs/mqtt";
import type { Settings } from "./settings";

/** Makes the transport with `binding`, and has it print what becomes of its connection. */
export function announcedMqtt(binding: typeof mqtt, settings: Settings, tls?: MqttOptions["tls"]): ReturnType<typeof mqtt> {
  const options = settings.mqtt!;
  return binding({
    ...options,
    tls,
    onOnline: (topic) => console.error(`Serving MCP through ${options.url} on the topic ${topic}`),
    onOffline: (reason) => console.error(`No connection to ${options.url}: ${reason}. Trying again.`),
  });
}
