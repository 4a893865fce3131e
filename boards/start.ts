// How a board starts, whichever chip it has.
import { seedRandom, writeConsole } from "mcp-xs/native";
import type { App } from "../src/app";
import { encodeText } from "../src/engine";
import { describe } from "../src/errors";
import { serve, type RunningServer, type ServeOptions } from "../src/serve";
import type { Transport } from "../src/transport";
import { installConsole } from "../transports/console";
import { LinkedTransport } from "./linked-transport";
import { report } from "./report";

/** What a network does to the transports that depend on it. */
export interface NetworkUser {
  /** The network is there. Throws if a transport cannot open. */
  resume(): void;
  /** It has gone, or its address has changed. */
  pause(): void;
  /** The device is now known by this host name. */
  answerTo(host: string): void;
}

/** A way onto a network, such as `wifi` from "mcp-xs/wifi". */
export interface Network {
  /** Its password, for `guard` to redact. */
  readonly secret?: string;
  /** Begins to join, and returns at once. `name` is the server's. */
  start(name: string, users: readonly NetworkUser[]): void;
}

export interface BoardOptions extends ServeOptions {
  /** Every transport but a serial one is open only while this is joined. Without it they all open at once. */
  readonly network?: Network;
}

function isWired(transport: Transport): boolean {
  return transport.wired === true;
}

function isTrusted(transport: Transport): boolean {
  return transport.trusted === true;
}

function printLine(text: string): void {
  writeConsole(encodeText(`${text}\n`));
}

function start(app: App, options: BoardOptions): RunningServer | undefined {
  const { network, token, allowAnyoneWithoutToken } = options;
  const wired = options.transports.filter(isWired);
  let others = options.transports.filter((transport) => !isWired(transport));
  if (!others.every(isTrusted) && !token && allowAnyoneWithoutToken !== true) {
    report("not listening on the network, because there is no token. Set one, and flash again.");
    others = others.filter(isTrusted);
    if (wired.length + others.length === 0) return undefined;
  }
  const linked = network ? others.map((transport) => new LinkedTransport(transport)) : [];
  const secrets = [network?.secret, ...(options.secrets ?? [])];
  const server = serve(app, { ...options, secrets, transports: [...wired, ...(network ? linked : others)] });
  if (wired.length > 0) report("serving MCP on the serial port");
  if (linked.length > 0) network!.start(server.name, linked);
  return server;
}

/**
 * Starts serving on a board, and gives it a `console`. Call it before anything uses the radio or an analog pin. If it
 * cannot start, it prints why and returns undefined: an exception would reboot the board without a word.
 *
 * @example startBoard(app, { transports: [http()], token, network: wifi({ ssid, password }) });
 */
export function startBoard(app: App, options: BoardOptions): RunningServer | undefined {
  seedRandom();
  installConsole(printLine);
  // Ends whatever the boot loader left on the line.
  printLine("");
  try {
    return start(app, options);
  } catch (thrown) {
    report(`cannot start: ${describe(thrown)}`);
    return undefined;
  }
}
