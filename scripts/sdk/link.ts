// Compiles and links a manifest's JavaScript: all of a board's build that comes before the C compiler.
import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import { type Image, readImage } from "./image";
import { runTool } from "./sdk";

export interface LinkOptions {
  manifest: string;
  /** As for `mcconfig -p`: an ESP32 board, or "x-cli-lin". */
  platform: string;
  /** Takes the build's files, in its `tmp` and `bin`. They hold the settings. */
  output: string;
  /** mcconfig's `key=value` settings. */
  settings?: Record<string, string>;
}

export interface Linked {
  /** Where mc.xs.c, mc.xs.h and the makefile are. */
  folder: string;
  /** The linker's, each about an object or a variable that can be written and so costs RAM. */
  warnings: string[];
  image: Image;
}

/**
 * Links a release build. It needs the SDK, but no board's toolchain.
 *
 * @example const { warnings, image } = await link({ manifest, platform: "esp32/nodemcu", output: "/tmp/fan" });
 */
export async function link({ manifest, platform, output, settings = {} }: LinkOptions): Promise<Linked> {
  // The linker warns only when it runs, so nothing may be up to date.
  await rm(join(output, "tmp"), { recursive: true, force: true });
  await mkdir(output, { recursive: true });
  // The ESP32's makefile insists on knowing where ESP-IDF is, though this target uses nothing of it.
  const env = { IDF_PATH: output };
  const pairs = Object.entries(settings).map(([key, value]) => `${key}=${value}`);
  await runTool(["mcconfig", "-p", platform, "-o", output, manifest, ...pairs], { env });

  const files = await readdir(join(output, "tmp"), { recursive: true });
  const folder = dirname(
    join(
      output,
      "tmp",
      files.find((file) => file.endsWith("/makefile"))!,
    ),
  );
  const target = join(folder, "mc.xs.c");
  // The makefile for a Linux program leaves out the manifest's `strip`.
  const extra =
    platform === "x-cli-lin" ? [`--eval=${target}: CREATION += $(STRIPS)`] : ["IDF_VERSION=none", "SDKCONFIG_H="];
  const log = await runTool(["make", "-C", folder, `--jobs=${availableParallelism()}`, ...extra, target], { env });

  const warnings = [...log.matchAll(/^### warning: (.*)/gm)].map(([, warning]) => warning);
  return { folder, warnings, image: readImage(await readFile(target, "utf8")) };
}
