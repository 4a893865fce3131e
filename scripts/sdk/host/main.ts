import app from "app";
import type { Settings } from "../../../host-sim/settings";
import { serveHttp, serveStdio } from "../../../host-sim/start";

/** main.c calls this. */
export default function main(settings: Settings, transport: string): void {
  (transport === "stdio" ? serveStdio : serveHttp)(app, settings);
}
