// What `sim --mqtt` adds to the simulated program.
import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Settings } from "../host-sim/settings";
import { type BrokerAddress, parseBrokerUrl } from "../transports/mqtt/address";
import type { Engine } from "./bundle";
import { UserError } from "./errors";
import { packagePath } from "./package";
import type { Project } from "./project/project";

export interface MqttFlags {
  mqtt?: string;
  mqttCa?: string;
  mqttEmqx?: boolean;
  trustBrokerAccessRules?: boolean;
  engine: Engine;
}

/** Checked here rather than by commander, whose message would repeat a password. */
export function brokerOf(url: string): BrokerAddress {
  if (url.includes("@"))
    throw new UserError("put the broker's credentials in MQTT_USERNAME and MQTT_PASSWORD, not in its URL.");
  try {
    return parseBrokerUrl(url);
  } catch (error) {
    throw new UserError((error as Error).message);
  }
}

/** The source of the `tls(…)` call for a certificate authority's file, in PEM or DER. */
export function tlsCall(file: string | undefined): string {
  try {
    const certificate = file && [...new X509Certificate(readFileSync(file)).raw];
    return `tls(${JSON.stringify({ certificate })})`;
  } catch (error) {
    throw new UserError(`cannot read a certificate from ${file}: ${(error as Error).message}`);
  }
}

/** Imports the transport as `binding`, and `tls` if it is needed. */
export function mqttImports(emqx: boolean | undefined, secure: boolean): string {
  const name = emqx ? "emqx" : "mqtt";
  const binding = `import { ${name} as binding } from "mcp-xs/${name}";`;
  return secure ? `${binding} import { tls } from "mcp-xs/mqtt-tls";` : binding;
}

/** Imports for the entry module, and the source of the transport. */
export function mqttSource({ mqtt, mqttCa, mqttEmqx, engine }: MqttFlags, project?: Project): [string, string] {
  const { secure } = brokerOf(mqtt!);
  if (secure && engine === "xs") throw new UserError("the XS simulator has no TLS. For mqtts://, add --engine node.");
  if (mqttCa && !secure) throw new UserError("--mqtt-ca is for a broker whose URL starts with mqtts://.");
  const chosen = project?.settings.transports.mqtt;
  const imports = `${mqttImports(mqttEmqx ?? chosen?.emqx, secure)}
    import { announcedMqtt } from ${JSON.stringify(packagePath("host-sim/mqtt.ts"))};`;
  return [imports, `announcedMqtt(binding, settings, ${secure ? tlsCall(mqttCa ?? chosen?.ca) : "undefined"})`];
}

export async function mqttSettings(flags: MqttFlags, project?: Project): Promise<Settings["mqtt"]> {
  const { mqtt: url } = flags;
  if (url === undefined) {
    if (flags.mqttCa ?? flags.mqttEmqx ?? flags.trustBrokerAccessRules)
      throw new UserError("name the broker with --mqtt URL.");
    return undefined;
  }
  const {
    url: projectUrl,
    keepAliveSeconds,
    version,
    trustBrokerAccessRules,
  } = project?.settings.transports.mqtt ?? {};
  // What the project keeps for its own broker goes to no other.
  const isOwn = url === projectUrl;
  const kept = isOwn ? await project!.secrets() : {};
  return {
    url,
    username: process.env.MQTT_USERNAME || kept.mqttUsername || undefined,
    password: process.env.MQTT_PASSWORD || kept.mqttPassword || undefined,
    trustBrokerAccessRules: flags.trustBrokerAccessRules ?? (isOwn && trustBrokerAccessRules),
    keepAliveSeconds,
    version,
  };
}
