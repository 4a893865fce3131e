// `mcp-xs gateway`: many devices as one MCP server. Standard output belongs to the protocol.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isLoopback } from "../../transports/loopback";
import { UserError } from "../errors";
import { printable } from "../shell";
import { Fleet } from "./fleet";
import { GATEWAY_TOKEN, Secrets } from "./secrets";
import type { HttpSettings } from "./serve-http";
import { parseTargets } from "./targets";

/** Time for the last cancellations to leave. */
const FAREWELL_MS = 50;

/** Times are in seconds. */
export interface GatewayOptions {
  port?: number;
  host?: string;
  allowHost?: string[];
  cert?: string;
  key?: string;
  secrets?: string;
  baud?: number;
  wait: number;
  timeout: number;
  callTimeout: number;
}

function httpSettings(options: GatewayOptions, secrets: Secrets): HttpSettings | undefined {
  const { port, host = "127.0.0.1", allowHost = [], cert, key } = options;
  if (port === undefined) {
    if (options.host ?? options.allowHost ?? cert ?? key) {
      throw new UserError("--host, --allow-host, --cert and --key need --port.");
    }
    return undefined;
  }
  const token = secrets.token(GATEWAY_TOKEN);
  // A name of its own means that a proxy or a tunnel brings other machines to it.
  if (token === undefined && (!isLoopback(host) || allowHost.length > 0)) {
    throw new UserError(`other machines can reach ${allowHost[0] ?? host}, so it needs a token. Set ${GATEWAY_TOKEN}.`);
  }
  if ((cert === undefined) !== (key === undefined)) throw new UserError("HTTPS needs both --cert and --key.");
  const tls =
    cert === undefined ? undefined : { cert: readOptionFile("--cert", cert), key: readOptionFile("--key", key!) };
  return { host, port, token, allowedHosts: allowHost.map((name) => name.toLowerCase()), tls };
}

function log(line: string): void {
  console.error(printable(line.slice(0, 500)).replaceAll("\n", " "));
}

export async function gateway(words: string[], options: GatewayOptions): Promise<void> {
  const secrets = new Secrets(options.secrets);
  const http = httpSettings(options, secrets);
  const sources = await parseTargets(words, secrets, options.baud);
  const timing = { silenceMs: Math.ceil(options.timeout * 1000), callMs: options.callTimeout * 1000 };
  const fleet = new Fleet(
    sources.flatMap(({ label }) => label ?? []),
    timing,
    log,
  );

  async function stop(): Promise<void> {
    fleet.close();
    await sleep(FAREWELL_MS);
    process.exit(0);
  }
  process.once("SIGINT", stop).once("SIGTERM", stop);
  if (http) log(`Serving MCP at ${await (await import("./serve-http")).serveOnPort(fleet, http)}`);
  else void (await import("./serve-stdio")).serveOnStdio(fleet).then(stop);

  const surveyed = Promise.all(sources.map((source) => source.start(fleet))).then(() => fleet.tried());
  await Promise.race([surveyed, sleep(options.wait * 1000)]);
  fleet.open();
  log(`Devices online: ${fleet.size}`);
}

function readOptionFile(option: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new UserError(`cannot read the file of ${option} (${(error as Error).message}).`);
  }
}
