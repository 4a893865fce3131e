// A project's secrets, in its .env file. No message from here holds a value.
import { UserError } from "../errors";
import {
  AGENT_NAME_RULE,
  AGENT_PREFIX,
  type AgentTokens,
  agentTokensIn,
  holdsToken,
  isAgentName,
  isToken,
} from "./agents";
import { parseEnvFile, quoted } from "./env-file";
import { nearest, readText } from "./text";

export interface Secrets {
  ssid?: string;
  password?: string;
  token?: string;
  agentTokens?: AgentTokens;
  mqttUsername?: string;
  mqttPassword?: string;
}

export const SECRET_KEYS = { ssid: "WIFI_SSID", password: "WIFI_PASSWORD", token: "MCP_XS_TOKEN" } as const;

export const BROKER_KEYS = { mqttUsername: "MQTT_USERNAME", mqttPassword: "MQTT_PASSWORD" } as const;
const KEYS: readonly string[] = Object.values({ ...SECRET_KEYS, ...BROKER_KEYS });

function own(typed: string): string | undefined {
  if (typed.startsWith(AGENT_PREFIX)) return typed.toUpperCase();
  return KEYS.includes(typed) ? typed : undefined;
}

function faultIn(key: string, value: string): string | undefined {
  const bytes = Buffer.byteLength(value);
  if (key.startsWith(AGENT_PREFIX) && !isAgentName(key.slice(AGENT_PREFIX.length)))
    return `must end in an agent's name: ${AGENT_NAME_RULE}`;
  if (holdsToken(key) && value !== "" && !isToken(value)) return "must be printable ASCII without spaces";
  if (key === SECRET_KEYS.ssid && bytes > 32) return "is longer than the 32 bytes that a network's name can have";
  if (key === SECRET_KEYS.password && bytes > 64) return "is longer than the 64 bytes that a Wi-Fi password can have";
  return undefined;
}

function meantBy(key: string): string | undefined {
  if (/^(wi-?fi|wlan)[-_.]?(pass|psk|pw|key)/i.test(key)) return SECRET_KEYS.password;
  return /^(wi-?fi|wlan)[-_.]?(name|net|ssid)/i.test(key) ? SECRET_KEYS.ssid : nearest(key, KEYS);
}

export function readSecrets(file: string): Secrets {
  const values = parseEnvFile(readText(file) ?? "", file, { own, holdsToken, faultIn, meantBy });
  const { ssid, password, token } = SECRET_KEYS;
  const broker = Object.entries(BROKER_KEYS).flatMap(([name, key]) =>
    values.get(key) ? [[name, values.get(key)]] : [],
  );
  const agentTokens = agentTokensIn(values);
  return {
    ssid: values.get(ssid),
    password: values.get(password),
    token: values.get(token),
    ...(Object.keys(agentTokens).length > 0 && { agentTokens }),
    ...Object.fromEntries(broker),
  };
}

/** A line that `readSecrets` reads back as `value`. */
export function secretLine(key: string, value: string): string {
  const written = quoted(value);
  const fault = written === undefined ? "has every kind of quote, which .env cannot hold" : faultIn(key, value);
  if (fault) throw new UserError(`${key} ${fault}.`);
  return `${key}=${written}`;
}

/** A line of another program's output, without the passwords and the tokens. */
export function withoutSecrets(line: string, { password, token, agentTokens = {}, mqttPassword }: Secrets): string {
  const secrets = [token, ...Object.values(agentTokens), password, mqttPassword].flatMap((secret) => secret || []);
  // The longest first, since one may hold another.
  secrets.sort((one, other) => other.length - one.length);
  return secrets.reduce((text, secret) => text.replaceAll(secret, "***"), line);
}
