// Whether the C that a link calls for exists. Otherwise only the board's toolchain would tell, at the very end.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sdkPath } from "./sdk";

const DEFINITION = /^[ \t]*(?!static)[\w ]*\bvoid\s+(?:\w+\s+)?(\w+)\s*\([^;{)]*\)[^;{]*\{/gm;

/**
 * The native functions of an ESP32's link, in `folder`, that none of its C sources defines. It reads the sources as
 * text, so a definition that an `#if` leaves out still counts.
 */
export function missingNatives(folder: string): string[] {
  const read = (...path: string[]): string => readFileSync(join(...path), "utf8");
  const found = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, name]) => name);
  const host = ["esp", "mc"].flatMap((name) =>
    readdirSync(sdkPath("xs", "platforms", name)).map((file) => sdkPath("xs", "platforms", name, file)),
  );
  const compiled = found(read(folder, "makefile"), /^\$\(TMP_DIR\)\/\S+\.o: (\/\S+)/gm);
  const includedBy = (file: string): string[] =>
    found(read(file), /^#include "(.*\.[ch])"/gm).map((name) => join(dirname(file), name));
  const sources = [...compiled, ...compiled.flatMap(includedBy).filter(existsSync), ...host];
  const defined = new Set(sources.flatMap((file) => (/\.(c|cpp|h)$/.test(file) ? found(read(file), DEFINITION) : [])));
  return found(read(folder, "mc.xs.h"), /^extern void (\w+)\(/gm).filter((name) => !defined.has(name));
}
