import app from "app";
import { emqx } from "mcp-xs/emqx";
import { mqtt } from "mcp-xs/mqtt";
import { simulatedCoap } from "../../../host-sim/coap";
import { announcedMqtt } from "../../../host-sim/mqtt";
import type { Settings } from "../../../host-sim/settings";
import { serveHttp, serveOnly } from "../../../host-sim/start";
import { simulatedZenoh } from "../../../host-sim/zenoh";

/** As main.ts, with the transports that the settings name. `choices` may hold "http" and "emqx". */
export default function main(settings: Settings, choices: string): void {
  const transports = [
    ...(settings.coapPort === undefined ? [] : [simulatedCoap(settings)]),
    ...(settings.zenoh ? [simulatedZenoh(settings)] : []),
    ...(settings.mqtt ? [announcedMqtt(choices.includes("emqx") ? emqx : mqtt, settings)] : []),
  ];
  (choices.includes("http") ? serveHttp : serveOnly)(app, settings, undefined, transports);
}
