// Builds dist/cli.js if it is older than its sources.
import { mkdirSync, readdirSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = join(root, "dist");
const target = join(outdir, "cli.js");
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const sources = ["cli", "boards", "host-sim", "src", "transports"].flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true }).map((name) => join(root, folder, name)),
);

if (Math.max(...[...sources, fileURLToPath(import.meta.url)].map(modified)) >= modified(target)) {
  const { build } = await import("esbuild");
  // In parts, so that a command loads only its own libraries.
  const parts = { splitting: true, chunkNames: "cli-[hash]", outdir, write: false };
  const entryPoints = { cli: join(root, "cli", "main.ts") };
  const options = { entryPoints, bundle: true, format: "esm", platform: "node", packages: "external" };
  const { outputFiles } = await build({ ...options, ...parts });
  mkdirSync(outdir, { recursive: true });
  // Renamed into place, and the entry last, so that a run beside this one never loads half a build.
  for (const { path, contents } of outputFiles.sort((one, other) => (one.path === target) - (other.path === target))) {
    writeFileSync(`${path}.${process.pid}`, contents);
    renameSync(`${path}.${process.pid}`, path);
  }
}
