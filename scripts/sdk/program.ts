// Builds a Linux program of an app's preloaded JavaScript, the SDK's engine and the simulator's sockets.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { basename, join } from "node:path";
import { cached } from "../../cli/cache";
import { packagePath } from "../../cli/package";
import { link } from "../../cli/firmware/link";
import { bundleMain, importsOf, writeManifest, writeProject } from "../../cli/firmware/project";
import { runTool, sdkPath } from "../../cli/firmware/sdk";

export type WordBits = 32 | 64;

export interface ProgramOptions {
  sse?: boolean;
  /** A start-up module in place of the one that serves the app. */
  main?: string;
  /** For a program with TLS: the files of its store of authorities. The default is the SDK's index alone. */
  resources?: string[];
}

const DEMO = packagePath("examples", "demo.ts");
const hostPath = (...parts: string[]): string => packagePath("scripts", "sdk", "host", ...parts);
const simulatorPath = (...parts: string[]): string => packagePath("host-sim", "xs", ...parts);

/** heap.c includes the first, mc.xs.c takes the place of the second, and a board has none of the others. */
const LEFT_OUT = ["xsMemory.c", "xsDefaults.c", "xsSnapshot.c", "xsLockdown.c", "xsProfile.c", "xsffi.c", "xsum.c"];

function filesIn(folder: string, pattern: RegExp): string[] {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  return names
    .filter((name) => pattern.test(name))
    .sort()
    .map((name) => join(folder, name));
}

/** What a cache key needs to know of the sources in these folders. */
function contentsOf(...folders: string[]): string[] {
  return folders.flatMap((folder) => filesIn(folder, /\.(c|h|js|json|ts)$/)).map((file) => readFileSync(file, "utf8"));
}

function compilerFor(bits: WordBits): string[] {
  return [
    ...(process.env.CC || "cc").trim().split(/\s+/),
    // The x87's wider numbers would round as no board does.
    ...(bits === 32 ? ["-m32", "-msse2", "-mfpmath=sse"] : []),
    ...["-O2", "-fno-strict-aliasing", "-D_GNU_SOURCE", "-DINCLUDE_XSPLATFORM", '-DXSPLATFORM="platform.h"'],
    ...["SlotAllocation", "FindModule", "LoadModule"].map((part) => `-DmxUseDefault${part}=1`),
    `-I${simulatorPath("machine")}`,
    ...["includes", "platforms", "sources"].map((name) => `-I${sdkPath("xs", name)}`),
  ];
}

async function compile(bits: WordBits, args: string[], cwd: string): Promise<void> {
  const remedy = bits === 32 ? "A 32-bit build needs x86 Linux and Debian's gcc-multilib, or its like." : "";
  await runTool([...compilerFor(bits), ...args], { cwd, remedy });
}

async function compileAll(bits: WordBits, files: string[], folder: string, flags: string[] = []): Promise<void> {
  const jobs = Math.min(files.length, availableParallelism());
  const share = (job: number): string[] => files.filter((_, index) => index % jobs === job);
  await Promise.all(Array.from({ length: jobs }, (_, job) => compile(bits, [...flags, "-c", ...share(job)], folder)));
}

/** The object files that every app's program shares. */
async function buildHost(bits: WordBits): Promise<string[]> {
  const sources = sdkPath("xs", "sources");
  const recipe = [
    ...compilerFor(bits),
    readFileSync(simulatorPath("machine", "platform.h"), "utf8"),
    ...contentsOf(sources),
  ];
  const engine = await cached("sdk-engine", recipe, (folder) => {
    process.stderr.write(`Compiling the SDK's XS for ${bits} bits, once\n`);
    return compileAll(
      bits,
      filesIn(sources, /\.c$/).filter((file) => !LEFT_OUT.includes(basename(file))),
      folder,
    );
  });
  const ciphers = sdkPath("modules", "crypt", "digest", "kcl");
  const ours = [
    ...filesIn(simulatorPath("io"), /\.c$/),
    simulatorPath("machine", "heap.c"),
    packagePath("boards", "native", "mcp-xs-plugins.c"),
    ...filesIn(sdkPath("modules", "crypt", "digest"), /\.c$/),
    ...filesIn(hostPath(), /\.c$/),
  ];
  const inputs = [engine, ...ours, ...contentsOf(simulatorPath(), hostPath(), packagePath("boards", "native"))];
  const host = await cached("sdk-host", inputs, (folder) => compileAll(bits, ours, folder, [`-I${ciphers}`]));
  return [engine, host].flatMap((folder) => filesIn(folder, /\.o$/));
}

/** The folder with the app's mc.xs.c. The demo is built of the manifests and modules that the root manifest uses. */
async function linkApp(app: string | undefined, { sse, main: own }: ProgramOptions): Promise<string> {
  const start = own ?? hostPath(sse ? "main-sse.ts" : "main.ts");
  const main = (app || sse || own) && (await bundleMain(start, app ?? DEMO));
  const layers = ["src", "transports", "manifests", "host-sim"].map((layer) => packagePath(layer));
  const javascript = main ? [main] : [...contentsOf(...layers), readFileSync(DEMO, "utf8")];
  const platform = [sdkPath(), readFileSync(sdkPath("tools", "VERSION"), "utf8")];
  const inputs = [...platform, ...javascript, ...contentsOf(hostPath(), packagePath("boards", "native"))];
  const output = await cached("sdk-link", inputs, async (folder) => {
    const project = join(folder, "project");
    const imports = main ? importsOf(main) : [];
    const manifests = [hostPath("manifest.json")];
    if (imports.includes("mcp-xs/plugin-native")) manifests.push(hostPath("plugins.json"));
    if (imports.includes("embedded:io/socket/udp")) manifests.push(hostPath("udp.json"));
    if (imports.includes("embedded:x-mcp-xs/resolve")) manifests.push(hostPath("dialing.json"));
    if (imports.includes("embedded:io/socket/tcp/tls")) manifests.push(hostPath("tls.json"));
    const manifest = await (main ? writeProject(project, main, manifests) : writeDemoProject(project));
    await link({ manifest, platform: "x-cli-lin", output: folder });
    await rm(project, { recursive: true });
  });
  return join(filesIn(output, /mc\.xs\.c$/)[0], "..");
}

function writeDemoProject(folder: string): Promise<string> {
  const runtime = ["tools", "http", "stdio", "metrics", "transpile-only"].map((name) =>
    packagePath("manifests", `${name}.json`),
  );
  return writeManifest(folder, {
    include: [hostPath("manifest.json"), ...runtime],
    modules: {
      app: DEMO,
      main: hostPath("demo-main.js"),
      "scripts/sdk/host/main": hostPath("main.ts"),
      "host-sim/start": packagePath("host-sim", "start.ts"),
    },
  });
}

/** The C under the SDK's TLS. The makefile for a Linux program has no resources, so they are compiled here. */
async function tlsSources(resources: string[], folder: string): Promise<string[]> {
  await runTool(["mcrez", ...resources, "-o", folder, "-r", "mc.resources.c"]);
  const crypt = ["arith", "bin", "etc"].flatMap((name) => filesIn(sdkPath("modules", "crypt", name), /\.c$/));
  return [...crypt, sdkPath("modules", "files", "resource", "Resource.c"), join(folder, "mc.resources.c")];
}

/** The path of the program that serves `app`, or the demo. It is built only if something in it has changed. */
export async function buildProgram(
  app: string | undefined,
  bits: WordBits,
  options: ProgramOptions = {},
): Promise<string> {
  const objects = await buildHost(bits);
  const linked = await linkApp(app, options);
  const { resources = [sdkPath("modules", "crypt", "data", "ca.ski")] } = options;
  const inputs = [linked, ...objects, ...resources.map((file) => readFileSync(file, "base64"))];
  const folder = await cached("sdk-program", inputs, async (draft) => {
    const sources = [join(linked, "mc.xs.c"), sdkPath("modules", "data", "text", "decoder", "textdecoder.c")];
    if (existsSync(join(linked, "modules", "ssl"))) sources.push(...(await tlsSources(resources, draft)));
    // By this macro the decoder knows that it is in a build of the SDK.
    return compile(
      bits,
      ["-DkPocoRotation=0", `-I${linked}`, ...sources, ...objects, "-lm", "-lpthread", "-o", "program"],
      draft,
    );
  });
  return join(folder, "program");
}
