import app from "app";
import { sse } from "mcp-xs/sse";
import type { Settings } from "../../../host-sim/settings";
import { serveHttp } from "../../../host-sim/start";

/** Takes the place of main.ts for `--sse`, so that no other program holds that transport. */
export default function main(settings: Settings): void {
  serveHttp(app, settings, sse);
}
