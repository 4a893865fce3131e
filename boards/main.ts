// The start-up of a build by plain mcconfig, whose key=value arguments are the settings.
import app from "app";
import config from "mc/config";
import { http } from "mcp-xs/http";
import { startBoard } from "mcp-xs/start";
import { wifi } from "mcp-xs/wifi";

export default function main(): void {
  const { ssid, password, token, name, sntp } = config;
  startBoard(app, {
    transports: [http({ port: 80 })],
    name,
    token,
    allowAnyoneWithoutToken: config.allowAnyoneWithoutToken === "true",
    network: wifi({ ssid, password, sntp }),
  });
}
