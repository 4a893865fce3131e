// Makes a bare clone ready to run: installs what is missing and builds dist/ if it is stale. It uses nothing but Node,
// and prints only on standard error, because standard output may be carrying MCP.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const readJson = (path) => JSON.parse(readFileSync(join(root, path), "utf8"));
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function isInstalled(name, locked) {
  const folder = `node_modules/${name}`;
  const manifest = join(folder, "package.json");
  return existsSync(join(root, manifest)) && readJson(manifest).version === locked[folder]?.version;
}

function install() {
  const { dependencies, devDependencies } = readJson("package.json");
  const locked = readJson("package-lock.json").packages;
  if (Object.keys({ ...dependencies, ...devDependencies }).every((name) => isInstalled(name, locked))) return;
  console.error("Installing dependencies (npm ci)");
  // Through a shell, because npm is a batch file on Windows. No package needs its install script.
  const command = "npm ci --include=dev --ignore-scripts --no-audit --no-fund";
  if (spawnSync(command, { cwd: root, shell: true, stdio: ["ignore", 2, 2] }).status === 0) return;
  console.error("mcp-xs: the dependencies could not be installed. Run `npm ci` to see why.");
  process.exit(1);
}

async function build() {
  const target = join(root, "dist", "cli.js");
  const inputs = ["cli", "src"].flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true }).map((name) => join(root, folder, name)),
  );
  if ([...inputs, fileURLToPath(import.meta.url)].every((input) => modified(input) < modified(target))) return;
  const { buildSync } = await import("esbuild");
  // Renamed into place, so that a run beside this one never loads half a file.
  const outfile = `${target}.${process.pid}`;
  mkdirSync(join(root, "dist"), { recursive: true });
  const entryPoints = [join(root, "cli", "main.ts")];
  buildSync({ entryPoints, outfile, bundle: true, format: "esm", platform: "node", packages: "external" });
  renameSync(outfile, target);
}

install();
await build();
