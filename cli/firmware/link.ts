// Compiles and links a manifest's JavaScript: all of a board's build that comes before the C compiler.
import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import { UserError } from "../errors";
import { type Image, readImage } from "./image";
import { runTool, sdkPath } from "./sdk";

export interface LinkOptions {
  manifest: string;
  /** As for `mcconfig -p`. */
  platform: string;
  /** Takes the build's files, in its `tmp` and `bin`. They hold the settings. */
  output: string;
  /** mcconfig's `key=value` settings. They are on its command line, so none may be a secret. */
  settings?: Record<string, string>;
}

export interface Configured {
  /** Where the makefile is, and after linking mc.xs.c and mc.xs.h. */
  folder: string;
  /** The specifier of each module that the manifests give this platform. */
  modules: string[];
}

export interface Linked extends Configured {
  /** The linker's, each about an object or a variable that can be written and so costs RAM. */
  warnings: string[];
  /** The JavaScript compiler's warnings, about modules other than the SDK's. */
  compilerWarnings: string[];
  image: Image;
}

/** The ESP32's makefile insists on knowing where ESP-IDF is, though linking uses nothing of it. */
const withoutIdf = (output: string): Record<string, string> => ({ IDF_PATH: output });

/** Has mcconfig write a fresh makefile. */
export async function configure({ manifest, platform, output, settings = {} }: LinkOptions): Promise<Configured> {
  // The linker warns only when it runs, so nothing may be up to date.
  await rm(join(output, "tmp"), { recursive: true, force: true });
  await mkdir(output, { recursive: true });
  const pairs = Object.entries(settings).map(([key, value]) => `${key}=${value}`);
  const remedy = `Check that the SDK has the platform ${platform}, its toolchain if it is no ESP32, and each manifest.`;
  await runTool(["mcconfig", "-p", platform, "-o", output, manifest, ...pairs], { env: withoutIdf(output), remedy });

  const files = await readdir(join(output, "tmp"), { recursive: true });
  const makefile = join(output, "tmp", files.find((file) => file.endsWith("/makefile")) ?? "makefile");
  const targets = (await readFile(makefile, "utf8")).matchAll(/^\t\$\(MODULES_DIR\)\/(\S+)\.xsb\\?$/gm);
  // A specifier's "scheme:" is a folder named "~.scheme".
  const modules = [...targets].map(([, target]) => target.replace(/^~\.(\w+)\//, "$1:"));
  return { folder: dirname(makefile), modules };
}

/**
 * Links a release build. It needs the SDK, but for an ESP32 no toolchain.
 *
 * @example const { warnings, image } = await link({ manifest, platform: "esp32/nodemcu", output: "/tmp/fan" });
 */
export async function link(options: LinkOptions): Promise<Linked> {
  const { folder, modules } = await configure(options);
  const target = join(folder, "mc.xs.c");
  // The makefile for a Linux program leaves out the manifest's `strip`.
  const isProgram = options.platform === "x-cli-lin";
  const extra = isProgram ? [`--eval=${target}: CREATION += $(STRIPS)`] : ["IDF_VERSION=none", "SDKCONFIG_H="];
  const make = ["make", "-C", folder, `--jobs=${availableParallelism()}`, ...extra, target];
  const log = await runTool(make, { env: withoutIdf(options.output) }).catch((error: Error) => {
    // The linker runs the app's module, so this is the app's own mistake, and the rest is make's noise.
    const thrown = /^### \w*Error: (.*)!$/m.exec(error.message)?.[1];
    throw thrown === undefined ? error : new UserError(`the app failed to load: ${thrown}`);
  });

  const warnings = [...log.matchAll(/^### warning: (.*)/gm)].map(([, warning]) => warning);
  const compilerWarnings = log.match(/^\/\S+:\d+: warning: .*/gm)?.filter((line) => !line.startsWith(sdkPath())) ?? [];
  return { folder, modules, warnings, compilerWarnings, image: readImage(await readFile(target, "utf8")) };
}
