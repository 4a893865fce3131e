// Makes a bare clone ready to run: installs what is missing, then builds. It uses nothing but Node, and prints only on
// standard error, because standard output may be carrying MCP.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const root = new URL("..", import.meta.url);
const readJson = (path) => JSON.parse(readFileSync(new URL(path, root), "utf8"));
const { dependencies, devDependencies } = readJson("package.json");
const locked = readJson("package-lock.json").packages;

function isInstalled(name) {
  const folder = `node_modules/${name}`;
  const manifest = `${folder}/package.json`;
  return existsSync(new URL(manifest, root)) && readJson(manifest).version === locked[folder]?.version;
}

if (!Object.keys({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  console.error("Installing dependencies (npm ci)");
  // Through a shell, because npm is a batch file on Windows. No package needs its install script.
  const command = "npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error";
  if (spawnSync(command, { cwd: root, shell: true, stdio: ["ignore", 2, 2] }).status !== 0) process.exit(1);
}

await import("./bootstrap-build.js");
