// `mcp-xs sim`, with a preloaded program in place of the simulator's XS host.
// MCP_XS_PRELOADED=64 asks for 64 bits, and MCP_XS_DEMO names the demo's program, if that is built already.
import { resolve } from "node:path";
import { packagePath } from "../../cli/package";
import { isPortless, simCommand } from "../../cli/sim";
import { buildProgram } from "./program";
import { runScript } from "./run-script";

const command = simCommand().hook("preAction", async () => {
  const { MCP_XS_PRELOADED, MCP_XS_DEMO, MCP_XS_HOST_WRAPPER = "" } = process.env;
  const [app] = command.args;
  const { stdio, sse, coap, mqtt, mqttEmqx, zenoh } = command.opts();
  const main = (coap ?? mqtt ?? zenoh) === undefined ? undefined : packagePath("scripts/sdk/host/main-others.ts");
  const built = app === undefined && !sse && !main ? MCP_XS_DEMO : undefined;
  const program =
    built ?? (await buildProgram(app && resolve(app), MCP_XS_PRELOADED === "64" ? 64 : 32, { sse, main }));
  const choices = `${stdio ? "stdio" : isPortless(command) ? "none" : "http"}${mqttEmqx ? ",emqx" : ""}`;
  // The command starts its host through the wrapper. This one serves by itself, with the settings meant for the host.
  process.env.MCP_XS_HOST_WRAPPER = `${MCP_XS_HOST_WRAPPER} ${program} ${choices}`;
});

await runScript(() => command.parseAsync());
