// `sim --watch`: runs `sim` as a child, and starts it again when a file of its bundle changes.
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { existsSync, type FSWatcher, watch } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import type { Plugin } from "esbuild";
import { UserError } from "./errors";
import { packagePath } from "./package";

/** An editor saves in several steps. */
const SETTLE_MS = 80;

export interface WatchOptions {
  host: string;
  port: number;
  /** Files to watch besides those of the bundle. */
  files: string[];
  /** Bundles the app with this plugin. It throws a UserError if the app does not compile. */
  compile(plugin: Plugin): Promise<unknown>;
}

async function freePort(host: string): Promise<number> {
  const server = createServer().listen(0, host);
  await once(server, "listening").catch((error: Error) => {
    throw new UserError(`cannot listen on ${host} (${error.message}). Give another --host.`);
  });
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** The files that the last build read. It watches their folders, because an editor may save by replacing a file. */
class Sources {
  /** After a failure any file counts, since the cure may be one that is not there yet. */
  isBroken = false;
  private readonly files = new Set<string>();
  private readonly folders = new Map<string, FSWatcher>();

  constructor(private readonly onChange: () => void) {}

  readonly recorder: Plugin = {
    name: "watch",
    setup: (builder) => {
      builder.onLoad({ filter: /./, namespace: "file" }, ({ path }) => void this.add(path));
      builder.onResolve(
        { filter: /^\./ },
        ({ path, resolveDir }) => void this.addFolder(dirname(join(resolveDir, path))),
      );
    },
  };

  restart(files: string[]): void {
    this.files.clear();
    for (const file of files) this.add(file);
  }

  private add(file: string): void {
    this.files.add(file);
    this.addFolder(dirname(file));
  }

  private addFolder(folder: string): void {
    if (this.folders.has(folder) || !existsSync(folder)) return;
    const watcher = watch(folder, (_, name) => {
      const file = join(folder, name ?? "");
      // A log beside the app must not count, or each error would cause the next build.
      if (this.files.has(file) || (this.isBroken && /(\.[cm]?[jt]s|\.json|[\\/]\w+)$/.test(file))) this.onChange();
      if (existsSync(folder)) return;
      watcher.close();
      this.folders.delete(folder);
    });
    this.folders.set(folder, watcher);
  }
}

function startChild(port: number): ChildProcess {
  const args = process.argv.slice(2).filter((word) => word !== "--watch");
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  args.splice(end, 0, "--port", `${port}`);
  const child = fork(packagePath("bin", "mcp-xs.js"), args, { env: { ...process.env, MCP_XS_WATCHED: "1" } });
  // It is not started again before a change, so that an abort stays in view.
  return child.on("exit", (code, signal) => {
    if (!child.killed) console.error(`mcp-xs: the app has stopped (exit ${code ?? signal}). Waiting for a change.`);
  });
}

async function stopChild(child: ChildProcess | undefined): Promise<void> {
  if (child?.exitCode === null && child.signalCode === null && child.kill()) await once(child, "exit");
}

/** Serves until it is stopped. While the app does not compile, the last version that did goes on serving. */
export async function simulateWatching(options: WatchOptions): Promise<void> {
  const port = options.port || (await freePort(options.host));
  let child: ChildProcess | undefined;
  let timer: NodeJS.Timeout | undefined;
  let turn = Promise.resolve();
  const sources = new Sources(() => {
    clearTimeout(timer);
    timer = setTimeout(() => (turn = turn.then(rebuild)), SETTLE_MS);
  });

  async function rebuild(): Promise<void> {
    if (!sources.isBroken) sources.restart(options.files);
    try {
      await options.compile(sources.recorder);
      sources.isBroken = false;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      sources.isBroken = true;
      const state = child?.exitCode === null ? "The last version is still being served. " : "";
      return console.error(`mcp-xs: ${error.message}\n${state}Waiting for a change.`);
    }
    console.error(child ? "Restarting" : "Watching the app's files");
    await stopChild(child);
    child = startChild(port);
  }

  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => stopChild(child).then(() => process.exit(128 + constants.signals[signal])));
  }
  await (turn = rebuild());
}
