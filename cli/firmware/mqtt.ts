// The MQTT transport in a firmware's start-up module.
import { UserError } from "../errors";
import type { ProjectSettings } from "../project/settings";
import { brokerOf, mqttImports, tlsCall } from "../sim-mqtt";

type MqttSettings = NonNullable<ProjectSettings["transports"]["mqtt"]>;

export function mqttFirmware({ ca, emqx, ...options }: MqttSettings): { imports: string; transport: string } {
  const { secure } = brokerOf(options.url);
  if (secure !== (ca !== undefined)) {
    throw new UserError(
      'a broker at mqtts://, and no other, needs "ca: FILE" under transports.mqtt, ' +
        "naming the certificate of the authority that signed the broker's.",
    );
  }
  const transport = `binding({
    ...${JSON.stringify(options)},
    username: secrets.mqttUsername,
    password: secrets.mqttPassword,
    tls: ${secure ? tlsCall(ca) : "undefined"},
    onOnline: (topic) => console.log("mcp-xs: serving MCP on the MQTT topic " + topic),
    onOffline: (reason) => console.log("mcp-xs: no connection to the broker: " + reason),
  })`;
  return { imports: mqttImports(emqx, secure), transport };
}
