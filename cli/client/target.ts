// Which device a command talks to, and which token that device may see.
import { DEFAULT_PREFIX, parseEndpoint } from "../../transports/zenoh/address";
import { UserError } from "../errors";
import { isToken } from "../project/agents";
import { findProject, type Project } from "../project/project";

export interface TargetOptions {
  token?: string;
  /** Sends the project's token, although the target is not known as the project's device. */
  withToken?: boolean;
  baud?: number;
}

export interface UrlTarget {
  url: URL;
  token?: string;
  /** For a broker. */
  login?: { username?: string; password?: string };
}

export type Target = UrlTarget | { path: string; baud?: number };

const SIMULATOR = "For the simulator, give its URL: http://127.0.0.1:8080/mcp";
const SERIAL_PORT = /^(\.{0,2}\/|COM\d+$)/i;
const ADDRESS = /^(\w+:\/\/|([\w.-]+\.local|localhost|[\d.]{7,}|\[.*\]|[\w.-]+(?=:\d))(:\d+)?(\/|$))/i;

/** Whether a word is a URL, an address or a serial port, rather than the name of a tool. */
export function isTarget(word: string): boolean {
  return SERIAL_PORT.test(word) || ADDRESS.test(word);
}

export function isBroker({ protocol }: URL): boolean {
  return protocol.startsWith("mqtt") || protocol === "zenoh:";
}

function urlOf(word: string): URL {
  const text = word.includes("://") ? word : `http://${word}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^(https?|coap|mqtts?|zenoh):$/.test(url.protocol) || url.username || url.password) {
    throw new UserError("the target must be a URL such as http://192.168.1.20/mcp, or a port such as /dev/ttyUSB0.");
  }
  if (!isBroker(url) && !/^[^/]*\/\/[^/]*\//.test(text)) url.pathname = "/mcp";
  return url;
}

/** Where the project's device serves HTTP, CoAP, MQTT or Zenoh. The first is the one to use. */
function urlsOf({ settings: { name, address, transports } }: Project): URL[] {
  const { http, coap, mqtt, zenoh } = transports;
  const hosts = [...(address ? [address] : []), `${name}.local`];
  return [
    ...(http ? hosts.map((host) => urlOf(`${host}:${http.port}`)) : []),
    ...(coap ? hosts.map((host) => urlOf(`coap://${host}:${coap.port}`)) : []),
    ...(mqtt && !mqtt.emqx
      ? [urlOf(`${mqtt.url.replace(/\/+$/, "")}${/\/\/[^/]*\/*$/.test(mqtt.url) ? "/mcp" : ""}/${name}`)]
      : []),
    ...(zenoh ? [zenohUrl(zenoh.endpoint, `${zenoh.prefix ?? DEFAULT_PREFIX}/${name}`)] : []),
  ];
}

/** From an endpoint as Zenoh writes it. */
function zenohUrl(endpoint: string, path: string): URL {
  const { host, port } = parseEndpoint(endpoint);
  return new URL(`zenoh://${host.includes(":") ? `[${host}]` : host}:${port}/${path}`);
}

/** These schemes have no origin of their own. On a broker, each device is one. */
function originOf(url: URL): string {
  const { protocol, hostname, port, origin, href } = url;
  if (isBroker(url)) return href;
  return protocol === "coap:" ? `coap://${hostname.toLowerCase()}:${port || 5683}` : origin;
}

/** The token in the project's .env. */
export async function tokenOf(project: Project | undefined): Promise<string> {
  const { token } = (await project?.secrets()) ?? {};
  if (token) return token;
  throw new UserError(
    "there is no MCP_XS_TOKEN in .env. This adds one, and changes nothing else: npx mcp-xs init --yes",
  );
}

/** The device that `word` names, or without one the project's. */
export async function chooseTarget(word: string | undefined, options: TargetOptions): Promise<Target> {
  const project = await findProject();
  const own = project ? urlsOf(project) : [];
  const baud = options.baud ?? project?.settings.transports.serial?.baud;
  if (word !== undefined && SERIAL_PORT.test(word)) return { path: word, baud };
  if (word === undefined && !project) {
    throw new UserError(`there is no project here, so give a URL or a serial port first. ${SIMULATOR}`);
  }
  const prefersCable = own.length === 0 || (isBroker(own[0]) && project!.settings.transports.serial);
  if (word === undefined && prefersCable) return { path: await (await import("../serial/ports")).findPort(), baud };

  const url = word === undefined ? own[0] : urlOf(word);
  const isProjects = own.map(originOf).includes(originOf(url));
  const isOwn = isProjects && !project?.settings.allowAnyoneWithoutToken;
  if (options.token !== undefined && !isToken(options.token)) {
    throw new UserError("the token must be printable ASCII without spaces, and not empty.");
  }
  const token = options.token ?? (isOwn || options.withToken ? await tokenOf(project) : undefined);
  if (!isBroker(url)) return { url, token };
  // The project's login goes to its own broker alone.
  const { mqttUsername, mqttPassword } = isProjects ? await project!.secrets() : {};
  const { MQTT_USERNAME = mqttUsername, MQTT_PASSWORD = mqttPassword } = process.env;
  return { url, token, login: { username: MQTT_USERNAME, password: MQTT_PASSWORD } };
}
