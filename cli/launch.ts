// Runs a bundle on one of the two hosts.
import { type ChildProcess, spawn } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import type { Writable } from "node:stream";
import { pathToFileURL } from "node:url";
import { stop as stopBundler } from "esbuild";
import type { Settings } from "../host-sim/settings";
import type { Engine } from "./bundle";
import { UserError } from "./errors";
import { holdsToken } from "./project/agents";
import { buildXsHost } from "./xs-build";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Starts the XS host on a program. `io` is for its three standard streams. */
export async function startXsHost(program: string, settings: Settings, io: "inherit" | "pipe"): Promise<ChildProcess> {
  const wrapper = process.env.MCP_XS_HOST_WRAPPER?.match(/\S+/g) ?? [];
  const [command, ...args] = [...wrapper, await buildXsHost()];
  const env = Object.fromEntries(Object.entries(process.env).filter(([key]) => !holdsToken(key)));
  const host = spawn(command, args, { stdio: [io, io, io, "pipe"], env });
  // The token travels here, where no other process sees it. The pipe stays open: the host exits when it closes.
  const pipe = host.stdio[3] as Writable;
  pipe.on("error", () => host.kill()).write(`${settings.heapBytes}\0${program}\0${JSON.stringify(settings)}\0`);
  return host;
}

async function launchXs(program: string, settings: Settings): Promise<void> {
  const host = await startXsHost(program, settings, "inherit");
  for (const signal of [...STOP_SIGNALS, "SIGUSR2"] as const) process.on(signal, () => host.kill(signal));

  const [code, signal] = await new Promise<[number | null, NodeJS.Signals | null]>((resolve, reject) => {
    host.on("exit", (...status) => resolve(status));
    host.on("error", (error) => reject(new UserError(`cannot start ${host.spawnfile}: ${error.message}`)));
  });
  if (signal && !STOP_SIGNALS.some((stop) => stop === signal)) console.error(`mcp-xs: the XS host died of ${signal}`);
  process.exitCode = signal ? 128 + constants.signals[signal] : code!;
}

async function importProgram(program: string): Promise<{ default(settings: Settings): void }> {
  const folder = await mkdtemp(join(tmpdir(), "mcp-xs-"));
  try {
    const file = join(folder, "app.mjs");
    await writeFile(file, program);
    process.setSourceMapsEnabled(true);
    return await import(pathToFileURL(file).href);
  } catch (error) {
    throw new UserError(`the app failed to load: ${(error as Error)?.stack ?? error}`);
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** In this process, so that `node --inspect` reaches the app. */
async function launchNode(program: string, settings: Settings): Promise<void> {
  const { default: start } = await importProgram(program);
  process.on("uncaughtException", (error, origin) => {
    const what = origin === "unhandledRejection" ? "rejection" : "exception";
    console.error(`mcp-xs: unhandled ${what}: ${error?.stack ?? error}`);
    process.exit(70);
  });
  try {
    start(settings);
  } catch (error) {
    throw new UserError((error as Error)?.message ?? String(error));
  }
}

/** Calls the default export of `program` with `settings`. This process then lives and exits as the program does. */
export async function launch(engine: Engine, program: string, settings: Settings): Promise<void> {
  await stopBundler();
  await (engine === "xs" ? launchXs : launchNode)(program, settings);
}
