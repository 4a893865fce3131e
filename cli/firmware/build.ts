// From an app to a linked image, to firmware, and onto a board.
import { existsSync } from "node:fs";
import { chmod, cp, mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Board } from "../../boards/catalog/index";
import { cachePath } from "../cache";
import { UserError } from "../errors";
import { packagePath } from "../package";
import { type Secrets, withoutSecrets } from "../project/secrets";
import { needsIdf } from "./idf";
import { configure, link, type Linked } from "./link";
import { type FirmwareSettings, mainModule, SECRETS_MODULE, secretsModule } from "./main-module";
import { manifestOfDriver, manifestsFor } from "./manifests";
import { missingNatives } from "./natives";
import { bundleEntry, importsOf, writeProject } from "./project";
import { checkPlainPath, runTool, sdkPath } from "./sdk";

/** An app whose JavaScript is linked for a board, without its secrets. */
export interface Plan extends Linked {
  board: Board;
  /** Holds all of the build's files. Only the user may enter it. */
  output: string;
  main: string;
  manifests: string[];
  /** The native functions that no C source defines. Only an ESP32's are checked. */
  missingNatives: string[];
}

/** Outside the project, where git does not look and where the path has none of the project's spaces. */
async function privateFolder(app: string, { platform }: Board): Promise<string> {
  const folder = cachePath("firmware", [app, platform, sdkPath()]);
  checkPlainPath(folder, "Set MCP_XS_CACHE to another folder");
  try {
    await mkdir(folder, { recursive: true });
    await chmod(folder, 0o700);
    await writeFile(join(folder, ".gitignore"), "*\n");
  } catch (error) {
    throw new UserError(`cannot write to the cache (${(error as Error).message}). Set MCP_XS_CACHE to another folder.`);
  }
  // The package may lie in a path with spaces too.
  for (const name of ["boards", "manifests"]) await cp(packagePath(name), join(folder, name), { recursive: true });
  return folder;
}

/** Bundles and links an app. This needs the SDK, but no secrets and for an ESP32 no toolchain. */
export async function linkApp(settings: FirmwareSettings, board: Board): Promise<Plan> {
  const { platform } = board;
  const output = await privateFolder(settings.app, board);
  const main = await bundleEntry(mainModule(settings, board), settings.app, board);
  const imports = importsOf(main);
  const manifests = manifestsFor(settings, imports, join(output, "manifests"));
  const folder = join(output, "link");
  const write = (): Promise<string> =>
    writeProject(join(folder, "project"), main, manifests, { [SECRETS_MODULE]: secretsModule({}) });

  const { modules } = await configure({ manifest: await write(), platform, output: folder });
  manifests.push(...imports.filter((name) => !modules.includes(name)).map((name) => manifestOfDriver(name, platform)));
  const linked = await link({ manifest: await write(), platform, output: folder });
  const missing = needsIdf(platform) ? missingNatives(linked.folder) : [];
  return { ...linked, board, output, main, manifests, missingNatives: missing };
}

/** The toolchain names each of a thousand files. On a terminal they share one line. */
function showProgress(line: string): void {
  const { isTTY, columns } = process.stderr;
  if (!isTTY) return console.error(line);
  const isStep = /^(# (xsc|xsid|cc) |\[\d+\/\d+\]|-- )/.test(line);
  process.stderr.write(isStep ? `\x1b[K${line.slice(0, columns - 1)}\r` : `\x1b[K${line}\n`);
}

async function make(plan: Plan, target: string, secrets: Secrets, remedy: string, env = {}): Promise<void> {
  const output = join(plan.output, "firmware");
  const manifest = join(output, "project", "manifest.json");
  await runTool(["mcconfig", "-m", "-t", target, "-p", plan.board.platform, "-o", output, manifest], {
    // Unless this is emptied, the makefile ends every serial2xsbug on the machine.
    env: { ...env, MAKEFLAGS: "KILL_SERIAL2XSBUG=" },
    remedy,
    onLine: (line) => showProgress(withoutSecrets(line, secrets)),
  });
}

/** Builds the firmware with the board's toolchain, and returns the folder of its files. */
export async function compileFirmware(plan: Plan, secrets: Secrets): Promise<string> {
  const output = join(plan.output, "firmware");
  await writeProject(join(output, "project"), plan.main, plan.manifests, { [SECRETS_MODULE]: secretsModule(secrets) });
  // The ESP32's `build` target goes on when ESP-IDF fails, so only a new image proves success.
  for (const file of await readdir(output, { recursive: true })) {
    if (/(^|\/)xs_esp32\.(bin|elf)$/.test(file)) await rm(join(output, file));
  }
  const remedy = `See the lines above, and "npx mcp-xs doctor". Deleting ${output} starts afresh.`;
  await make(plan, "build", secrets, remedy);
  const files = join(output, "bin", plan.board.platform, "release", "mcp-xs");
  if (!needsIdf(plan.board.platform)) return join(output, "bin");
  if (existsSync(join(files, "xs_esp32.bin"))) return files;
  throw new UserError(`ESP-IDF made no firmware. ${remedy}`);
}

/** Writes the firmware that `compileFirmware` built to the board at `port`. */
export async function deployFirmware(plan: Plan, secrets: Secrets, port: string): Promise<void> {
  const remedy = "Close any serial monitor. If the board does not answer, hold its BOOT button while you plug it in.";
  await make(plan, "deploy", secrets, remedy, { UPLOAD_PORT: port });
}
