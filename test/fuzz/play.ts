// Runs cases on XS, and says which one aborted it, hung it or made it grow.
import assert from "node:assert/strict";
import { once } from "node:events";
import type { Plugin } from "esbuild";
import { bundle } from "../../cli/bundle";
import { startXsHost } from "../../cli/launch";
import { root } from "../support/sim";
import { ERROR, FAULT, FIGURES, MARK, PARSE, STEP_BYTES } from "./device/tape";

export interface Step {
  what: number;
  line?: number;
  /** The milliseconds of a wait, or the room that is left in a stall. */
  amount?: number;
  bytes?: Uint8Array;
}

export interface Outcome {
  /** What was written to a line, or emitted as RESULT. */
  written(line: number): Buffer;
  /** What a parser threw, and why a transport left its broker. */
  errors: string[];
  /** What the server holds for peers at the end. */
  held: number;
}

export interface Case {
  steps: Step[];
  check?(outcome: Outcome): void;
}

export interface Setting {
  /** An export of device/parsers.ts or device/services.ts. */
  name: string;
  serverBytes: number;
  transports?: readonly string[];
  token?: string;
}

const DEVICE = `${root}test/fuzz/device/`;
/** For the player's own state. What it does not need is filled up. */
const PLAYER_BYTES = 8192;
const SLACK_BYTES = 512;
const SILENCE_MS = 20_000;

const COMPUTED_NAMES = ["-1", "day", "form", "toolsListChanged", "resourcesListChanged", "promptsListChanged"];

const PLAYED = new Map([
  ["embedded:io/socket/tcp", "Stream as default"],
  ["embedded:io/socket/listener", "Listener as default"],
  ["embedded:io/socket/udp", "UDP as default"],
  ["embedded:x-mcp-xs/resolve", "resolve as default"],
  ["mcp-xs/standard-io", "Stream as default"],
  ["timer", "Timer as default"],
  ["time", "Time as default"],
]);

const playedModules: Plugin = {
  name: "played",
  setup(builder) {
    builder.onResolve({ filter: /^[^./]/ }, ({ path, importer }) => {
      const isPlayed = PLAYED.has(path) || (path === "mcp-xs/native" && importer.endsWith("engine.ts"));
      const isHosts = importer.startsWith(DEVICE) || importer.startsWith(`${root}host-sim/`);
      return isPlayed && !isHosts ? { path, namespace: "played" } : undefined;
    });
    builder.onLoad({ filter: /./, namespace: "played" }, ({ path }) => ({
      contents: `export { ${PLAYED.get(path) ?? "randomBytes"} } from "./world";`,
      resolveDir: DEVICE,
    }));
  },
};

let program: Promise<string> | undefined;

async function build(): Promise<string> {
  const entry = `export { default } from "${DEVICE}main.ts";`;
  const code = await bundle({ entry, engine: "xs", plugins: [playedModules], quiet: true });
  // The program's own texts may become names, so they are made at load time. Any other name is a peer's.
  const names = [...COMPUTED_NAMES.map((name) => `"${name}"`), ...code.match(/"[\w./-]+"/g)!];
  return `const NAMES_AT_LOAD = { ${names.map((name) => `[${name}]: 0`)} };\n${code}`;
}

/** The steps, and then the bytes of each line in one run, so that what a socket has yet to read is one range. */
function tapeOf(steps: Step[]): Buffer {
  const words = Buffer.alloc(steps.length * STEP_BYTES);
  const parts: Uint8Array[] = [words];
  let end = words.length;
  for (const [at, step] of [...steps.entries()].sort(([, a], [, b]) => (a.line ?? 0) - (b.line ?? 0))) {
    const { what, line = 0, amount = 0, bytes } = step;
    const numbers = bytes ? [end, (end += bytes.length)] : [amount, 0];
    if (bytes) parts.push(bytes);
    [what, line, ...numbers].forEach((word, place) => words.writeUInt32LE(word, at * STEP_BYTES + place * 4));
  }
  return Buffer.concat(parts);
}

async function runTape(setting: Setting, steps: Step[]) {
  const code = await (program ??= build());
  const tape = `const TAPE = mcpXsHost.system.decodeBase64("${tapeOf(steps).toString("base64")}");\n`;
  const settings: any = { ...setting, steps: steps.length, heapBytes: setting.serverBytes + PLAYER_BYTES };
  const host = await startXsHost(tape + code, settings, "pipe");
  const chunks: Buffer[] = [];
  let log = "";
  const watchdog = setTimeout(() => ((log += "it hangs"), host.kill("SIGKILL")), SILENCE_MS);
  host.stdout!.on("data", (chunk) => (chunks.push(chunk), watchdog.refresh()));
  host.stderr!.on("data", (text) => {
    log += text;
    if (log.endsWith("done\n")) host.kill("SIGUSR2");
    else if (/pid=\d+\n/.test(log)) host.kill();
  });
  await once(host, "close");
  clearTimeout(watchdog);
  return { output: Buffer.concat(chunks), log };
}

/** What came before each report of the figures, and after the last. */
function outcomesIn(output: Buffer) {
  const fresh = () => ({ lines: new Map<number, Buffer[]>(), used: NaN, held: NaN });
  const parts = [fresh()];
  for (let at = 0; at + 4 <= output.length;) {
    const kind = output[at];
    const bytes = output.subarray(at + 4, (at += 4 + output.readUIntLE(at + 1, 3)));
    const part = parts.at(-1)!;
    if (kind !== FIGURES) (part.lines.get(kind) ?? part.lines.set(kind, []).get(kind)!).push(bytes);
    else [part.used, part.held] = (parts.push(fresh()), `${bytes}`.split(" ").map(Number));
  }
  return parts.map(({ lines, used, held }) => ({
    written: (line: number) => Buffer.concat(lines.get(line) ?? []),
    errors: (lines.get(ERROR) ?? []).map(String),
    used,
    held,
  }));
}

function show({ what, line, amount, bytes }: Step): string {
  const text = bytes && JSON.stringify(Buffer.from(bytes.subarray(0, what === PARSE ? 600 : 400)).toString("latin1"));
  const name = ["open", "send", "stall", "flow", "close", "wait", "parse"][what];
  return [name, line, amount, bytes?.length, text].filter((part) => part !== undefined).join(" ");
}

/** Plays the cases to one instance of a target, and throws at the first that fails. Returns the heap's peak. */
export async function play(setting: Setting, cases: Case[]): Promise<number> {
  const steps = cases.flatMap(({ steps }) => [...steps, { what: MARK }]);
  const { output, log } = await runTape(setting, steps);
  const [start, ...outcomes] = outcomesIn(output);
  const blame = (at: number, reason: string) =>
    new Error(`${reason}\nin case ${at}:\n${cases[at]?.steps.slice(0, 40).map(show).join("\n")}`);

  for (const [at, { check }] of cases.entries()) {
    const outcome = outcomes[at];
    if (outcome?.written(FAULT).length) throw blame(at, `${outcome.written(FAULT)}`);
    if (!(outcome?.used >= 0)) throw blame(at, log);
    try {
      check?.(outcome);
    } catch (thrown) {
      throw blame(at, (thrown as Error).message);
    }
  }
  const [, peak, keys] = /^done\nheap: used=\d+ peak=(\d+) limit=\d+ keys=(\d+) /m.exec(log) ?? assert.fail(log);
  const [closed, dropped] = outcomes.splice(cases.length);
  const lastWithout = outcomes.findLastIndex(({ held }) => held < closed.held);
  if (closed.held !== 0) throw blame(lastWithout + 1, `${closed.held} bytes are held for peers after the close`);
  assert.equal(keys, "0", "property names were made");
  assert.ok(dropped.used <= start.used + SLACK_BYTES, `the heap went from ${start.used} to ${dropped.used} bytes`);
  // A server keeps what it makes on first use, and sessions. So the end of a run is compared with its start.
  const quarter = cases.length >> 2;
  const early = Math.max(...outcomes.slice(0, quarter).map(({ used }) => used));
  const late = Math.min(...outcomes.slice(-quarter).map(({ used, held }) => used - held));
  assert.ok(quarter < 10 || late <= early + SLACK_BYTES, `the heap grew from ${early} to ${late} bytes while serving`);
  return Number(peak) - PLAYER_BYTES;
}
