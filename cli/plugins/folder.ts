// `sim --plugins`: keeps the simulated device's plugins the same as the files of a folder.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, statSync, watch, type FSWatcher, type Stats } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { dirname, join, relative, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { UserError } from "../errors";
import { packagePath } from "../package";
import { printable } from "../shell";
import { compilePlugin } from "./compile";
import { ORDER_BYTES, type Answer, type LinkAddress } from "./link";

/** An editor saves in several steps. */
const SETTLE_MS = 40;

interface Watched {
  readonly number: number;
  /** The files that its last attempt read or looked for, and the state of each just before. */
  inputs: Map<string, string>;
  /** The plugin that it has on the device, as in a message. */
  live?: string;
  /** Set if its last attempt failed. Another file's change may mend that, by freeing a name or memory. */
  failure?: string;
}

function isPluginFile(name: string): boolean {
  return /^[^._#].*(?<!\.d|\.test)\.m?[jt]s$/.test(name);
}

/** Undefined for whatever cannot be reached, such as a link that leads in a circle. */
function statOf(path: string): Stats | undefined {
  return existsSync(path) ? statSync(path, { throwIfNoEntry: false }) : undefined;
}

/** The folder in which a file is, or in which the way to it will begin. */
function nearestFolder(file: string): string {
  const folder = dirname(file);
  return folder === file || statOf(folder) ? folder : nearestFolder(folder);
}

function stampOf(file: string): string {
  const stat = statOf(file);
  return stat?.isFile() ? `${stat.ino} ${stat.size} ${stat.ctimeMs}` : "none";
}

function hasChanged({ inputs }: Watched): boolean {
  return inputs.size === 0 || [...inputs].some(([file, stamp]) => stampOf(file) !== stamp);
}

class Folder {
  private readonly files = new Map<string, Watched>();
  private readonly watchers = new Map<string, FSWatcher>();
  private numbers = 0;
  private isDue = false;
  private isRunning = false;

  constructor(
    private readonly path: string,
    private readonly socket: Socket,
    private readonly answers: AsyncIterator<string>,
  ) {}

  /** Brings the device up to date, now or after the round that is under way. */
  async update(): Promise<void> {
    this.isDue = true;
    if (this.isRunning) return;
    this.isRunning = true;
    while (this.isDue) {
      await delay(SETTLE_MS);
      this.isDue = false;
      await this.round();
    }
    this.isRunning = false;
  }

  private async round(): Promise<void> {
    // Before the folder is read, or a file that came between the two would never be seen.
    this.watchFolders();
    const isThere = statOf(this.path)?.isDirectory();
    const present = (isThere ? readdirSync(this.path).sort() : [])
      .filter(isPluginFile)
      .map((name) => join(this.path, name))
      .filter((file) => statOf(file)?.isFile());
    // First, since a file that was renamed needs its plugin's name back.
    for (const [file, watched] of this.files) if (!present.includes(file)) await this.remove(file, watched);
    for (const file of present) {
      if (!this.files.has(file)) this.files.set(file, { number: ++this.numbers, inputs: new Map() });
    }
    const changed = [...this.files].filter(([, watched]) => hasChanged(watched));
    const failed = [...this.files].filter((one) => one[1].failure && !changed.some(([file]) => file === one[0]));
    for (const [file, watched] of [...changed, ...failed]) await this.load(file, watched);
    const known = new Set(this.watchers.keys());
    this.watchFolders();
    // A folder that is watched only now has told of no change so far. A missing import has no stamp that would show one.
    const watchesMore = [...this.watchers.keys()].some((key) => !known.has(key));
    if ([...this.files.values()].some((one) => hasChanged(one) || (watchesMore && one.failure))) this.isDue = true;
  }

  /** Folders, since an editor may replace a file by another. The parent shows when the folder itself is replaced. */
  private watchFolders(): void {
    const inputs = [...this.files.values()].flatMap((watched) => [...watched.inputs.keys()]);
    const folders = [this.path, ...inputs.map(nearestFolder)];
    const wanted = new Map(
      [dirname(this.path), ...folders].map((one) => [`${statOf(one)?.ino} ${statOf(one)?.birthtimeMs} ${one}`, one]),
    );
    for (const [key, watcher] of this.watchers) if (!wanted.has(key) && this.watchers.delete(key)) watcher.close();
    for (const [key, folder] of wanted) {
      if (this.watchers.has(key) || !statOf(folder)) continue;
      const matters = (name: string | null): boolean =>
        folders.includes(folder) || join(folder, name ?? "") === this.path;
      const watcher = watch(folder, { persistent: false }, (_, name) => void (matters(name) && this.update()));
      this.watchers.set(
        key,
        watcher.on("error", () => {}),
      );
    }
  }

  private async load(file: string, watched: Watched): Promise<void> {
    const isRetry = !hasChanged(watched);
    const inputs = (watched.inputs = new Map([[file, stampOf(file)]]));
    const note = (input: string): void => {
      if (!inputs.has(input) && !input.startsWith(packagePath("cli"))) inputs.set(input, stampOf(input));
    };
    try {
      const { name, version, script } = await compilePlugin(file, note);
      const refusal = await this.order(watched.number, Buffer.from(script));
      if (refusal !== null) throw new UserError(refusal);
      watched.failure = undefined;
      console.error(`Plugin ${(watched.live = `${name} ${version}`)} is live`);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const kept = watched.live ? `\n${watched.live} goes on serving.` : "";
      if (!isRetry || watched.failure !== error.message)
        console.error(`mcp-xs: ${relative(".", file)} is not loaded: ${printable(error.message)}${kept}`);
      watched.failure = error.message;
    }
  }

  private async remove(file: string, { number, live }: Watched): Promise<void> {
    this.files.delete(file);
    await this.order(number, Buffer.alloc(0));
    if (live) console.error(`Plugin ${live} is removed`);
  }

  private async order(number: number, script: Buffer): Promise<Answer> {
    const head = Buffer.alloc(ORDER_BYTES);
    head.writeUInt32BE(number, 0);
    head.writeUInt32BE(script.length, 4);
    this.socket.write(Buffer.concat([head, script]));
    const { value } = (await this.answers.next().catch(() => undefined)) ?? {};
    return value === undefined ? "the device has stopped" : JSON.parse(value);
  }
}

/** Waits for the device, and from then on sends it the folder's plugins. Nothing here keeps the process alive. */
export async function watchPlugins(folder: string): Promise<LinkAddress> {
  const path = resolve(folder);
  if (!statOf(path)?.isDirectory()) throw new UserError(`there is no folder at ${path}`);
  const key = randomBytes(16).toString("hex");
  const server = createServer({ noDelay: true }, async (socket) => {
    socket.unref().on("error", () => {});
    const reader = createInterface({ input: socket }).on("error", () => {});
    const lines = reader[Symbol.asyncIterator]();
    if ((await lines.next().catch(() => undefined))?.value !== key) return void socket.destroy();
    server.close();
    await new Folder(path, socket, lines).update();
  });
  await once(server.unref().listen(0, "127.0.0.1"), "listening");
  return { port: (server.address() as AddressInfo).port, key };
}
