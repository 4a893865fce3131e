import app from "app";
import config from "mc/config";
import { serve } from "mcp-xs";
import { http } from "mcp-xs/http";

/** A board calls this once the SDK's network set-up has joined the Wi-Fi network of `ssid` and `password`. */
export default function main(): void {
  if (!config.token) {
    trace("mcp-xs: not listening, because there is no token. Build again with token=SECRET.\n");
    return;
  }
  serve(app, { transports: [http({ port: 80 })], token: config.token });
  trace("mcp-xs: serving MCP on port 80, at /mcp\n");
}
