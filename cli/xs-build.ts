// Builds the XS host from host-sim/xs and the engine's source, which is fetched and never part of this package.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { cached } from "./cache";
import { UserError } from "./errors";
import { packagePath } from "./package";

const ENGINE_PACKAGE = "@agoric/xsnap@0.15.0";
const ENGINE_SHA512 = "ZBm4DZxbtfacxMHVVdJjZi0Y8zOxN77vpu1WwI5RWfPkaRh0aHkz/dVdTGKXalDNzWfz183lljKxlxl3/h0n+A==";
const ENGINE_MODULES = ["modules/data/text/decoder/textdecoder.c", "modules/data/base64/modBase64.c"];
/** Files in machine/ include the first two, and a board has none of the others. */
const LEFT_OUT = ["xsMemory.c", "xsDefaults.c", "xsSnapshot.c", "xsLockdown.c", "xsProfile.c"];
/** See machine/chunks.h. */
const MAKE_SLOT_CHUNKS = ["xsAPI.c", "xsArray.c", "xsMapSet.c", "xsProperty.c", "xsRun.c", "xsType.c"];
const DEFINES = ["-D_GNU_SOURCE", "-DINCLUDE_XSPLATFORM", '-DXSPLATFORM="platform.h"'];
const FLAGS = ["-std=gnu11", "-O2", "-fno-strict-aliasing", ...DEFINES];
const WITHOUT_C = "Run with --engine node, which needs no C compiler";

const hostPath = (...parts: string[]): string => packagePath("host-sim", "xs", ...parts);
export const compiler = (): string[] => (process.env.CC || "cc").trim().split(/\s+/);

function filesIn(folder: string, extension: string): string[] {
  return readdirSync(folder)
    .filter((name) => name.endsWith(extension))
    .sort()
    .map((name) => join(folder, name));
}

async function run([command, ...args]: string[], remedy: string): Promise<void> {
  try {
    await promisify(execFile)(command, args);
  } catch (error) {
    const { code, stderr } = error as { code: unknown; stderr: string };
    const problem = code === "ENOENT" ? `${command} is not installed` : `${command} failed:\n${stderr.trimEnd()}`;
    throw new UserError(`cannot build the XS engine: ${problem}\n${remedy}.`);
  }
}

async function fetchSource(folder: string): Promise<void> {
  process.stderr.write(`Fetching the source of XS (${ENGINE_PACKAGE} from npm)\n`);
  const remedy = "Check that npm reaches its registry, or run with --engine node";
  await run(["npm", "pack", ENGINE_PACKAGE, "--loglevel=error", "--pack-destination", folder], remedy);
  const [tarball] = filesIn(folder, ".tgz");
  if (createHash("sha512").update(readFileSync(tarball)).digest("base64") !== ENGINE_SHA512) {
    throw new UserError(`${ENGINE_PACKAGE} from your registry does not have the pinned checksum, so it is not used.`);
  }
  await run(["tar", "-xzf", tarball, "-C", folder, "--strip-components=2", "package/moddable"], WITHOUT_C);
}

/** Compiles each file into `folder`, on all cores, behind one progress line. */
async function compile(
  label: string,
  files: string[],
  flagsFor: (file: string) => string[],
  folder: string,
): Promise<void> {
  const queue = [...files];
  const failures: unknown[] = [];
  const { isTTY } = process.stderr;
  process.stderr.write(isTTY ? label : `${label}\n`);
  let done = 0;
  async function work(): Promise<void> {
    for (let file; failures.length === 0 && (file = queue.shift());) {
      const object = join(folder, `${basename(file, ".c")}.o`);
      await run([...compiler(), ...FLAGS, ...flagsFor(file), "-c", file, "-o", object], WITHOUT_C);
      if (isTTY) process.stderr.write(`\r${label} ${++done}/${files.length}`);
    }
  }
  const workers = Array.from({ length: availableParallelism() }, work);
  await Promise.all(workers.map((worker) => worker.catch((error) => failures.push(error))));
  if (isTTY) process.stderr.write("\n");
  if (failures.length > 0) throw failures[0];
}

/** The path of the host program. `CC` chooses the compiler, and may carry flags. `MCP_XS_HOST_CFLAGS` has flags for host-sim/xs alone. */
export async function buildXsHost(): Promise<string> {
  if (process.platform === "win32") throw new UserError("the XS host needs Linux or macOS. Run with --engine node.");
  const read = (file: string): string => readFileSync(file, "utf8");
  const source = await cached("source", [ENGINE_SHA512], fetchSource);
  const includes = [
    `-I${hostPath("machine")}`,
    ...["includes", "platforms", "sources"].map((name) => `-I${join(source, "xs", name)}`),
  ];

  const files = [
    ...filesIn(join(source, "xs", "sources"), ".c").filter((file) => !LEFT_OUT.includes(basename(file))),
    ...ENGINE_MODULES.map((file) => join(source, file)),
  ];
  const chunks = hostPath("machine", "chunks.h");
  const headers = [hostPath("machine", "platform.h"), chunks].map(read);
  const recipe = [process.platform, process.arch, ...compiler(), ...FLAGS, ...files, ...MAKE_SLOT_CHUNKS, ...headers];
  const engine = await cached("engine", recipe, (folder) => {
    const flagsFor = (file: string): string[] =>
      MAKE_SLOT_CHUNKS.includes(basename(file)) ? ["-w", ...includes, "-include", chunks] : ["-w", ...includes];
    return compile("Compiling XS, once", files, flagsFor, folder);
  });

  const ours = (extension: string): string[] => ["io", "machine"].flatMap((name) => filesIn(hostPath(name), extension));
  const inputs = [...ours(".c"), ...ours(".h"), packagePath("boards", "native", "plugin-code.h")];
  const flags = process.env.MCP_XS_HOST_CFLAGS?.match(/\S+/g) ?? [];
  const host = await cached("host", [engine, ...inputs.map(read), ...flags], async (folder) => {
    await compile("Compiling the simulator, once", ours(".c"), () => [...includes, ...flags], folder);
    const objects = [...filesIn(engine, ".o"), ...filesIn(folder, ".o")];
    await run([...compiler(), ...flags, ...objects, "-lm", "-lpthread", "-o", join(folder, "mcp-xs-host")], WITHOUT_C);
  });
  return join(host, "mcp-xs-host");
}
