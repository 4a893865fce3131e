import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** A path inside this package. It holds from cli/ and from the built dist/ alike. */
export function packagePath(...parts: string[]): string {
  return join(fileURLToPath(new URL("..", import.meta.url)), ...parts);
}

/** One of this package's JSON files. */
export function readPackageJson<T>(name: string): T {
  return JSON.parse(readFileSync(packagePath(name), "utf8"));
}

/** The source file of "mcp-xs" and of each subpath. `paths` in tsconfig.json is the one list of them. */
export function publicModules(): Map<string, string> {
  const { paths } = readPackageJson<{ compilerOptions: { paths: Record<string, string[]> } }>(
    "tsconfig.json",
  ).compilerOptions;
  return new Map(Object.entries(paths).map(([name, [file]]) => [name, packagePath(file)]));
}
