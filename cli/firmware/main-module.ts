// The JavaScript that starts a board, written from a project's settings.
import type { Board } from "../../boards/catalog/index";
import { UserError } from "../errors";
import { checkEnvUntracked, type Project } from "../project/project";
import type { Secrets } from "../project/secrets";
import type { ProjectSettings } from "../project/settings";
import { mqttFirmware } from "./mqtt";

/** A module apart from the bundle, so that no bundler's message or temporary file can hold a secret. */
export const SECRETS_MODULE = "mcp-xs/secrets";

/** What the settings say about a firmware. */
export type FirmwareSettings = Pick<ProjectSettings, "app" | "transports" | "manifests"> &
  Partial<Pick<ProjectSettings, "name" | "limits" | "allowAnyoneWithoutToken">>;

const literal = (value: unknown): string => JSON.stringify(value) ?? "undefined";

/** The entry of the bundle. It imports only the transports that the settings name. */
export function mainModule(settings: FirmwareSettings, { heapBytes }: Board): string {
  const { app, name, limits, allowAnyoneWithoutToken, transports } = settings;
  const { http, coap, serial, zenoh } = transports;
  const { sse, ...httpOptions } = http ?? {};
  const mqtt = transports.mqtt && mqttFirmware(transports.mqtt);
  const opened = [
    http && `http({ ...${literal(httpOptions)}, routes: ${sse ? "sse" : "undefined"} })`,
    mqtt?.transport,
    coap && `coap(${literal(coap)})`,
    zenoh &&
      `zenoh({
        ...${literal(zenoh)},
        onOnline: (key) => console.log("mcp-xs: serving MCP at the Zenoh key " + key),
        onOffline: (reason) => console.log("mcp-xs: no session with the router: " + reason),
      })`,
    serial && `serial(${literal(serial)})`,
  ];
  const port = literal(http?.port ?? false);
  const network =
    (http || mqtt || coap || zenoh) && `wifi({ ssid: secrets.ssid, password: secrets.password, port: ${port} })`;
  return `
    import app from ${literal(app)};
    import { coap } from "mcp-xs/coap";
    import { http } from "mcp-xs/http";
    import secrets from "${SECRETS_MODULE}";
    import { serial } from "mcp-xs/serial";
    import { sse } from "mcp-xs/sse";
    import { startBoard } from "mcp-xs/start";
    import { wifi } from "mcp-xs/wifi";
    import { zenoh } from "mcp-xs/zenoh";
    ${mqtt?.imports ?? ""}

    if (!Array.isArray(app?.extensions)) throw new Error("the app's default export must be made by defineServer");

    export default function main() {
      startBoard(app, {
        ...${literal({ name, heapBytes, limits, allowAnyoneWithoutToken })},
        transports: [${opened.filter(Boolean).join(", ")}],
        token: secrets.token,
        agentTokens: secrets.agentTokens,
        network: ${network},
      });
    }`;
}

export function secretsModule(secrets: Secrets): string {
  return `const secrets = ${literal(secrets)};
Object.freeze(secrets.agentTokens);
export default Object.freeze(secrets);
`;
}

/** The secrets that a project's firmware needs, and no others. Throws, with the remedy, if one is missing. */
export async function secretsFor(project: Project): Promise<Secrets> {
  const { transports, allowAnyoneWithoutToken } = project.settings;
  if (Object.keys(transports).every((name) => name === "serial")) return {};
  checkEnvUntracked(project.folder);
  const { ssid, password = "", token, agentTokens, ...kept } = await project.secrets();
  const broker = transports.mqtt && kept;
  if (!ssid) throw new UserError("there is no WIFI_SSID in .env. Put your network's name and WIFI_PASSWORD there.");
  const guarded = Object.keys(transports).filter((name) => name !== "serial");
  const leftToBroker = guarded.length === 1 && transports.mqtt?.trustBrokerAccessRules;
  if (allowAnyoneWithoutToken || leftToBroker) return { ssid, password, ...broker };
  if (token) return { ssid, password, token, ...(agentTokens && { agentTokens }), ...broker };
  throw new UserError(
    'there is no MCP_XS_TOKEN in .env. "npx mcp-xs init --yes" adds one, and changes nothing else. ' +
      'To serve anyone in the network instead, put "allowAnyoneWithoutToken: true" in the settings.',
  );
}
