// The `sim` command.
import { isIP } from "node:net";
import { dirname, resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import type { Plugin } from "esbuild";
import type { Board } from "../boards/catalog/index";
import { parseEndpoint } from "../transports/zenoh/address";
import { bundleApp } from "./app-file";
import type { Engine } from "./bundle";
import { UserError } from "./errors";
import { launch } from "./launch";
import { boardOption, chooseBoard, collect, parseHost, parsePort } from "./options";
import { packagePath } from "./package";
import type { LinkAddress } from "./panel/link";
import { startPanel } from "./panel/server";
import { findProject, findSettings, type Project } from "./project/project";
import { type MqttFlags, mqttSettings, mqttSource } from "./sim-mqtt";
import { chooseTokens, type TokenFlags } from "./sim-tokens";

interface SimOptions extends MqttFlags, TokenFlags {
  /** Set when `--mqtt` or `--zenoh` comes without an option that asks for a port. */
  portless?: boolean;
  port: number;
  heap?: number;
  board?: Board;
  watch?: boolean;
  panel?: boolean;
  panelPort: number;
  /** Set once the panel has started. */
  link?: LinkAddress;
  plugins?: string;
  /** Set once that folder is being watched. */
  pluginLink?: LinkAddress;
  flash?: string;
  engine: Engine;
  sse?: boolean;
  coap?: number;
  verbose?: boolean;
  name?: string;
}

const KB = 1024;
const MB = 1024 * KB;

function parseHeap(text: string): number {
  const [, count, unit = ""] = /^(\d+(?:\.\d+)?)([km])?b?$/.exec(text.toLowerCase()) ?? [];
  const bytes = Math.floor(Number(count) * (unit === "m" ? MB : unit === "k" ? KB : 1));
  if (!(bytes >= KB && bytes <= 64 * MB)) throw new InvalidArgumentError("Give a size from 1k to 64m, such as 64k.");
  return bytes;
}

function parseName(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("Give a name that is not empty.");
  return text;
}

function parseRouter(text: string): string {
  try {
    parseEndpoint(text);
    return text;
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

function compile(given: string | undefined, options: SimOptions, project?: Project, watcher?: Plugin): Promise<string> {
  const { engine, stdio, link, pluginLink } = options;
  const { limits, transports } = project?.settings ?? {};
  const app = given === undefined ? (project?.settings.app ?? packagePath("examples/demo.ts")) : resolve(given);
  const sse = options.sse ?? (!stdio && transports?.http?.sse);
  const beside = [
    options.coap !== undefined && ["simulatedCoap", "host-sim/coap.ts"],
    options.zenoh !== undefined && ["simulatedZenoh", "host-sim/zenoh.ts"],
  ].filter((one) => one !== false);
  const [mqttImports, ...mqtt] = options.mqtt === undefined ? [""] : mqttSource(options, project);
  const start = stdio ? "serveStdio" : options.portless ? "serveOnly" : "serveHttp";
  const entry = `${mqttImports}
    ${beside.map(([name, file]) => `import { ${name} } from ${JSON.stringify(packagePath(file))};`).join("\n")}
    import app from ${JSON.stringify(app)};
    import { ${start} as start } from ${JSON.stringify(packagePath("host-sim/start.ts"))};
    ${sse ? 'import { sse as routes } from "mcp-xs/sse";' : "const routes = undefined;"}
    ${pluginLink ? `import { withPluginLink } from ${JSON.stringify(packagePath("cli/plugins/device.ts"))};` : ""}
    const host = ${pluginLink ? `withPluginLink(app, ${JSON.stringify(pluginLink)})` : "app"};
    const served = ${limits ? `{ ...host, limits: { ...host?.limits, ...${JSON.stringify(limits)} } }` : "host"};
    import { withPanel } from ${JSON.stringify(packagePath("cli/panel/device.ts"))};
    const shown = ${link ? `withPanel(served, ${JSON.stringify(link)})` : "served"};
    export default (settings) => start(shown, settings, routes, [${[...beside.map(([name]) => `${name}(settings)`), ...mqtt]}]);`;
  const board = chooseBoard(options.board, project?.settings);
  return bundleApp(app, { entry, engine, board, ...(watcher && { plugins: [watcher], quiet: true }) });
}

async function watch(app: string | undefined, options: SimOptions, project?: Project): Promise<void> {
  const file = app === undefined ? project?.settings.app : resolve(app);
  const settings = findSettings(app === undefined ? process.cwd() : dirname(resolve(app)));
  const { simulateWatching } = await import("./watch");
  await simulateWatching({
    ...options,
    files: [file ?? [], settings ?? []].flat(),
    compile: async (watcher) => compile(app, options, await findProject(app), watcher),
  });
}

/** With a broker or a router, HTTP is served only if a flag asks for it. */
export function isPortless(command: Command): boolean {
  const isGiven = (name: string): boolean => command.getOptionValueSource(name) === "cli";
  return ["mqtt", "zenoh"].some(isGiven) && !["port", "host", "sse", "coap"].some(isGiven);
}

async function simulate(app: string | undefined, options: SimOptions, command: Command): Promise<void> {
  const project = await findProject(app);
  if (options.coap !== undefined && isIP(options.host) === 6) {
    throw new UserError("CoAP is served on IPv4 only, as on a board. Give --host an address such as 127.0.0.1.");
  }
  const mqtt = await mqttSettings(options, project);
  options.portless = isPortless(command);
  const tokens = await chooseTokens(options, project, mqtt);
  if (options.panel) options.link = await startPanel(options.panelPort, tokens.token !== undefined);
  if (options.watch) return watch(app, options, project);
  if (process.env.MCP_XS_WATCHED) process.on("disconnect", () => process.exit()).channel?.unref();
  if (options.plugins) options.pluginLink = await (await import("./plugins/folder")).watchPlugins(options.plugins);
  if (options.flash) process.env.MCP_XS_FLASH = resolve(options.flash);
  const isProjectApp = app === undefined || resolve(app) === project?.settings.app;
  const { host: address, port, name = isProjectApp ? project?.settings.name : undefined, verbose = false } = options;
  const heapBytes = options.heap ?? chooseBoard(options.board, project?.settings).heapBytes;
  const program = await compile(app, options, project);
  await launch(options.engine, program, {
    address,
    port,
    coapPort: options.coap,
    heapBytes,
    name,
    ...tokens,
    verbose,
    mqtt,
    zenoh: options.zenoh === undefined ? undefined : { ...project?.settings.transports.zenoh, endpoint: options.zenoh },
  });
}

/** `mcp-xs sim`: serves an app from this machine as a board would. */
export function simCommand(): Command {
  return new Command("sim")
    .description("serve an app from this machine, as a board would")
    .argument("[app.ts]", "a module whose default export is defineServer({ … }) (default: the project's, or the demo)")
    .addOption(boardOption())
    .addOption(new Option("--watch", "start again when a file of the app changes").conflicts("stdio"))
    .option("--plugins <folder>", "load each file of this folder as a plugin, and follow its changes")
    .option("--flash <file>", "keep pushed plugins in this file, as a board does in flash")
    .option("--panel", "also serve a page that shows the simulated pins, the calls and the heap")
    .addOption(
      new Option("--panel-port <number>", "the panel's TCP port; 0 picks a free one")
        .argParser(parsePort)
        .default(8081)
        .implies({ panel: true }),
    )
    .option("--port <number>", "TCP port; 0 picks a free one", parsePort, 8080)
    .option("--host <address>", "IP address to listen on; any but loopback needs a token", parseHost, "127.0.0.1")
    .addOption(new Option("--stdio", "serve on standard input and output instead").conflicts(["port", "host"]))
    .addOption(new Option("--sse", "also serve the HTTP+SSE transport of 2024-11-05, at /sse").conflicts("stdio"))
    .addOption(
      new Option("--coap <port>", "also serve CoAP on this UDP port; 0 picks one")
        .argParser(parsePort)
        .conflicts("stdio"),
    )
    .addOption(new Option("--mqtt <url>", "serve through this broker; with --port, beside HTTP").conflicts("stdio"))
    .option("--mqtt-ca <file>", "certificate of the authority that signed an mqtts:// broker's")
    .option("--mqtt-emqx", "use the topics of EMQX's MCP over MQTT")
    .option("--trust-broker-access-rules", "ask for no token over MQTT")
    .addOption(
      new Option("--zenoh <endpoint>", "serve through this Zenoh router, as tcp/HOST:PORT; with --port, beside HTTP")
        .argParser(parseRouter)
        .conflicts("stdio"),
    )
    .option("--name <name>", "server name, in place of the app's", parseName)
    .option("--token <token>", "bearer token that clients must send (default beyond loopback: MCP_XS_TOKEN)")
    .option("--agent <name=token>", "an agent's token, for an app with roles; can be repeated", collect)
    .option("--heap <size>", "heap beyond the loaded app, such as 64k (default: the board's)", parseHeap)
    .addOption(new Option("--engine <engine>", "JavaScript engine").choices(["xs", "node"]).default("xs"))
    .option("--verbose", "log each request")
    .action(simulate);
}
