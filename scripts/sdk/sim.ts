// `mcp-xs sim`, with a preloaded program in place of the simulator's XS host.
// MCP_XS_PRELOADED=64 asks for 64 bits, and MCP_XS_DEMO names the demo's program, if that is built already.
import { resolve } from "node:path";
import { simCommand } from "../../cli/sim";
import { buildProgram } from "./program";
import { runScript } from "./run-script";

const command = simCommand().hook("preAction", async () => {
  const { MCP_XS_PRELOADED, MCP_XS_DEMO, MCP_XS_HOST_WRAPPER = "" } = process.env;
  const [app] = command.args;
  const { stdio, sse } = command.opts();
  const built = app === undefined && !sse ? MCP_XS_DEMO : undefined;
  const program = built ?? (await buildProgram(app && resolve(app), MCP_XS_PRELOADED === "64" ? 64 : 32, { sse }));
  // The command starts its host through the wrapper. This one serves by itself, with the settings meant for the host.
  process.env.MCP_XS_HOST_WRAPPER = `${MCP_XS_HOST_WRAPPER} ${program} ${stdio ? "stdio" : "http"}`;
});

await runScript(() => command.parseAsync());
