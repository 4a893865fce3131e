// Following what a board prints.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import type { SerialPort } from "serialport";
import type { Project } from "../project/project";
import { type Secrets, withoutSecrets } from "../project/secrets";
import { printable, shellWord } from "../shell";
import { closePort, DEFAULT_BAUD, openPort } from "./ports";

const SERVING = /mcp-xs: serving MCP at (http:\/\/[\w.:[\]-]+\/mcp)(?: \((http:\/\/[\w.:-]+\/mcp)\))?/;
const JOINING = /mcp-xs: joining /;
const PATIENCE_MS = 30_000;
const REOPEN_TRIES = 40;

export interface LogOptions {
  baud?: number;
  secrets: Secrets;
  /** Restarts the board first, so that its first lines are not missed. */
  reset?: boolean;
  signal?: AbortSignal;
  /** The board has said where it serves: by its address, and by its name if it has one. */
  onServing(url: string, namedUrl: string | undefined): void;
}

/** RTS holds the chip in reset, and with DTR off it starts the app. A port without these lines refuses. */
async function restart(port: SerialPort): Promise<void> {
  const setRts = (rts: boolean): Promise<unknown> => new Promise((done) => port.set({ dtr: false, rts }, done));
  if (await setRts(true)) return console.error("This port cannot restart the board. Press its reset button.");
  await sleep(100);
  await setRts(false);
}

/** A chip's own USB port goes away for a moment when the chip restarts. */
async function reopen(path: string, baud: number): Promise<SerialPort> {
  for (let tries = 1; ; tries++) {
    try {
      return await openPort(path, baud);
    } catch (error) {
      if (tries === REOPEN_TRIES) throw error;
      await sleep(250);
    }
  }
}

function printLines(port: SerialPort, { secrets, signal, onServing }: LogOptions): Promise<void> {
  const hint = (): void =>
    console.error("The board has not joined yet. Check the Wi-Fi in .env, and that the network has 2.4 GHz.");
  let patience: NodeJS.Timeout | undefined;
  const lines = createInterface({ input: port, crlfDelay: Infinity, signal });
  lines.on("line", (raw) => {
    const line = printable(stripVTControlCharacters(raw));
    console.log(withoutSecrets(line, secrets));
    if (JOINING.test(line)) patience ??= setTimeout(hint, PATIENCE_MS);
    const serving = SERVING.exec(line);
    if (!serving) return;
    clearTimeout(patience);
    onServing(serving[1], serving[2]);
  });
  lines.on("error", () => lines.close());
  port.on("close", () => lines.close());
  return new Promise<void>((resolve) => lines.on("close", resolve)).finally(() => clearTimeout(patience));
}

/** Prints the board's lines until `signal` aborts or the board is unplugged for good. */
export async function followLog(path: string, options: LogOptions): Promise<void> {
  const { baud = DEFAULT_BAUD, signal } = options;
  let port = await reopen(path, baud);
  console.error(`Following ${path}. Stop with Ctrl-C.`);
  if (options.reset) await restart(port);
  for (;;) {
    await printLines(port, options);
    await closePort(port);
    if (signal?.aborted) return;
    console.error(`${path} has gone. Waiting for it to come back.`);
    await sleep(250);
    port = await reopen(path, baud);
  }
}

/** How to use a board that serves at `url`. The token is referred to, never shown. */
export function adviceFor({ settings }: Project, url: string, namedUrl: string | undefined): string {
  const add = `claude mcp add --transport http ${shellWord(settings.name)} ${shellWord(namedUrl ?? url)}`;
  const lines = settings.allowAnyoneWithoutToken
    ? [add]
    : [
        `${add} --scope project --header 'Authorization: Bearer \${MCP_XS_TOKEN}'`,
        'MCP_XS_TOKEN="$(npx mcp-xs token)" claude',
      ];
  return `
${settings.name} is at ${url}${namedUrl ? ` and ${namedUrl}` : ""}
Try it:
  npx mcp-xs tools
Add it to Claude Code${namedUrl ? " (by its address, if your system does not resolve .local names)" : ""}:
  ${lines.join("\n  ")}
`;
}
