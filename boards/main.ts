// The start-up of a build by plain mcconfig, whose key=value arguments are the settings.
import app from "app";
import config from "mc/config";
import { http } from "mcp-xs/http";
import { startBoard } from "mcp-xs/start";
import { wifi } from "mcp-xs/wifi";

const AGENT_PREFIX = "agent_";

/** An agent's token is given as `agent_NAME=TOKEN`. */
function agentTokens(): Record<string, string> {
  const keys = Object.keys(config).filter((key) => key.startsWith(AGENT_PREFIX));
  return Object.fromEntries(keys.map((key) => [key.slice(AGENT_PREFIX.length), config[key]]));
}

export default function main(): void {
  const { ssid, password, token, name, sntp } = config;
  startBoard(app, {
    transports: [http({ port: 80 })],
    name,
    token,
    agentTokens: agentTokens(),
    allowAnyoneWithoutToken: config.allowAnyoneWithoutToken === "true",
    network: wifi({ ssid, password, sntp }),
  });
}
