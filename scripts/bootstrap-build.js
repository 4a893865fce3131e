// Builds dist/cli.js if it is older than its sources.
import { readdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const target = join(root, "dist", "cli.js");
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const sources = ["cli", "src", "transports"].flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true }).map((name) => join(root, folder, name)),
);

if (Math.max(...[...sources, fileURLToPath(import.meta.url)].map(modified)) >= modified(target)) {
  const { build } = await import("esbuild");
  // Renamed into place, so that a run beside this one never loads half a file.
  const outfile = `${target}.${process.pid}`;
  const entryPoints = [join(root, "cli", "main.ts")];
  await build({ entryPoints, outfile, bundle: true, format: "esm", platform: "node", packages: "external" });
  renameSync(outfile, target);
}
