// The .env file. No message from here holds a value, or a line that could be one.
import { parse } from "dotenv";
import { UserError } from "../errors";
import { AGENT_NAME_RULE, AGENT_PREFIX, type AgentTokens, agentTokensIn, holdsToken, isAgentName } from "./agents";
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
const ASSIGNMENT = /^(?:export\s+)?([\w.-]+)(?:\s*=|:\s)\s*(.*)$/;
const QUOTED = /^(["'`])(.*?)\1(\s+#.*)?$/;
const USE_QUOTES = "Put the whole value in single quotes, inside which every character stands for itself";

/** dotenv settles these cases silently, and other readers settle them otherwise. A wrong password is hard to trace. */
function ambiguityIn(written: string): string | undefined {
  const [, quote, inside] = QUOTED.exec(written) ?? [];
  if (quote === '"' && inside.includes("\\")) return `has a \\ in double quotes, which may be an escape. ${USE_QUOTES}`;
  if (quote && inside.includes(quote)) return "has its own kind of quote inside it. Put it in the other kind";
  if (quote) return undefined;
  if (/^["'`]/.test(written)) return `has a quote that does not close at the end of the value. ${USE_QUOTES}`;
  if (/^[“”„‘’].*[“”‘’]$/.test(written)) return `is in curly quotes. ${USE_QUOTES}`;
  if (written.includes("\u00a0"))
    return `has a no-break space. Type it again as a space, or if it is meant: ${USE_QUOTES}`;
  if (/(^|\s)#/.test(written)) return `has a # that may start a comment. ${USE_QUOTES}, and any comment after them`;
  return undefined;
}

function valueOf(written: string): string {
  // With no space before it, a # belongs to the value, as in a shell.
  return QUOTED.test(written) ? parse(`value=${written}`).value : written;
}

function faultIn(key: string, value: string): string | undefined {
  const bytes = Buffer.byteLength(value);
  if (key.startsWith(AGENT_PREFIX) && !isAgentName(key.slice(AGENT_PREFIX.length)))
    return `must end in an agent's name: ${AGENT_NAME_RULE}`;
  if (holdsToken(key) && !/^[!-~]*$/.test(value)) return "must be printable ASCII without spaces";
  if (key === SECRET_KEYS.ssid && bytes > 32) return "is longer than the 32 bytes that a network's name can have";
  if (key === SECRET_KEYS.password && bytes > 64) return "is longer than the 64 bytes that a Wi-Fi password can have";
  return undefined;
}

function keyMeantBy(key: string): string | undefined {
  if (/^(wi-?fi|wlan)[-_.]?(pass|psk|pw|key)/i.test(key)) return SECRET_KEYS.password;
  return /^(wi-?fi|wlan)[-_.]?(name|net|ssid)/i.test(key) ? SECRET_KEYS.ssid : nearest(key, KEYS);
}

/**
 * Reads a .env file. Keys of other programs are left alone, unless one looks like a slip for a key that has no value.
 * A key that is there without a value reads as "".
 */
export function readSecrets(file: string): Secrets {
  const values = new Map<string, string>();
  const others: { key: string; place: string }[] = [];
  for (const [index, text] of (readText(file) ?? "").split("\n").entries()) {
    const line = text.trim();
    if (line === "" || line.startsWith("#")) continue;
    const place = `${file}, line ${index + 1}`;
    const [, typed, rest] = ASSIGNMENT.exec(line) ?? [];
    if (typed === undefined) throw new UserError(`${place}: this is not KEY=value. Mend it, or start it with #.`);
    const key = typed.startsWith(AGENT_PREFIX) ? typed.toUpperCase() : typed;
    if (!KEYS.includes(key) && !holdsToken(key)) {
      others.push({ key, place });
      continue;
    }
    // A token has no spaces, so after one a # can only start a comment.
    const written = holdsToken(key) ? rest.replace(/\s+#.*/, "") : rest;
    const value = valueOf(written);
    const repeated = values.get(key) && values.get(key) !== value ? "is set twice. Keep one of the lines" : undefined;
    const fault = ambiguityIn(written) ?? faultIn(key, value) ?? repeated;
    if (fault) throw new UserError(`${place}: ${key} ${fault}.`);
    values.set(key, value);
  }
  for (const { key, place } of others) {
    const meant = keyMeantBy(key);
    if (meant && !values.get(meant)) throw new UserError(`${place}: unknown key ${key}. Did you mean ${meant}?`);
  }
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
  const candidates = ["'", '"', "`"].map((quote) => `${quote}${value}${quote}`);
  const written = candidates.find((candidate) => !ambiguityIn(candidate) && valueOf(candidate) === value);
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
