// The `sim` command.
import { statSync } from "node:fs";
import { BlockList, isIP } from "node:net";
import { resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import type { BuildFailure } from "esbuild";
import { bundle, type Engine } from "./bundle";
import { UserError } from "./errors";
import { launch } from "./launch";
import { packagePath } from "./package";

interface SimOptions {
  port: number;
  host: string;
  heap: number;
  engine: Engine;
  stdio?: boolean;
  sse?: boolean;
  verbose?: boolean;
  name?: string;
  token?: string;
}

const KB = 1024;
const MB = 1024 * KB;

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) {
    throw new InvalidArgumentError("Give a number up to 65535, or 0 for any free port.");
  }
  return Number(text);
}

function parseHost(text: string): string {
  const address = text === "localhost" ? "127.0.0.1" : text.replace(/^\[(.*)\]$/, "$1");
  if (!isIP(address)) throw new InvalidArgumentError("Give an IP address, such as 127.0.0.1, ::1 or 0.0.0.0.");
  return address;
}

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

function isLoopback(address: string): boolean {
  const loopback = new BlockList();
  loopback.addSubnet("127.0.0.0", 8);
  loopback.addAddress("::1", "ipv6");
  return loopback.check(address, isIP(address) === 6 ? "ipv6" : "ipv4");
}

/** Checked here rather than by commander, whose message would repeat the value. */
function chooseToken({ token = process.env.MCP_XS_TOKEN || undefined, host, stdio }: SimOptions): string | undefined {
  if (token !== undefined && !/^[!-~]+$/.test(token)) {
    throw new UserError("the token (--token or MCP_XS_TOKEN) must be printable ASCII without spaces, and not empty.");
  }
  if (token === undefined && !stdio && !isLoopback(host)) {
    throw new UserError(`other machines can reach ${host}, so it needs a token. Give --token, or set MCP_XS_TOKEN.`);
  }
  return token;
}

async function bundleApp(app: string, { engine, stdio, sse }: SimOptions): Promise<string> {
  if (!statSync(app, { throwIfNoEntry: false })?.isFile()) throw new UserError(`there is no app file at ${app}`);
  const entry = `
    import app from ${JSON.stringify(app)};
    import { ${stdio ? "serveStdio" : "serveHttp"} as start } from ${JSON.stringify(packagePath("host-sim/start.ts"))};
    ${sse ? 'import { sse as routes } from "mcp-xs/sse";' : "const routes = undefined;"}
    export default (settings) => start(app, settings, routes);`;
  try {
    return await bundle({ entry, engine });
  } catch (error) {
    const errors = ((error as Error).cause as BuildFailure | undefined)?.errors ?? [];
    if (!errors.some(({ location, text }) => location?.file === "<stdin>" && text.endsWith('"default"'))) throw error;
    throw new UserError(`${app} has no default export. End it with: export default defineServer({ … });`);
  }
}

async function simulate(app: string | undefined, options: SimOptions): Promise<void> {
  const { host: address, port, heap: heapBytes, name, verbose = false } = options;
  const token = chooseToken(options);
  const program = await bundleApp(app === undefined ? packagePath("examples/demo.ts") : resolve(app), options);
  await launch(options.engine, program, { address, port, heapBytes, name, token, verbose });
}

/** `mcp-xs sim`: serves an app from this machine as a board would. */
export function simCommand(): Command {
  return new Command("sim")
    .description("serve an app from this machine, as a board would")
    .argument("[app.ts]", "a module whose default export is defineServer({ … }) (default: the demo)")
    .option("--port <number>", "TCP port; 0 picks a free one", parsePort, 8080)
    .option("--host <address>", "IP address to listen on; any but loopback needs a token", parseHost, "127.0.0.1")
    .addOption(new Option("--stdio", "serve on standard input and output instead").conflicts(["port", "host"]))
    .addOption(new Option("--sse", "also serve the HTTP+SSE transport of 2024-11-05, at /sse").conflicts("stdio"))
    .option("--name <name>", "server name, in place of the app's", parseName)
    .option("--token <token>", "bearer token that clients must send (default: MCP_XS_TOKEN)")
    .addOption(new Option("--heap <size>", "heap beyond the loaded app").argParser(parseHeap).default(64 * KB, "64k"))
    .addOption(new Option("--engine <engine>", "JavaScript engine").choices(["xs", "node"]).default("xs"))
    .option("--verbose", "log each request")
    .action(simulate);
}
