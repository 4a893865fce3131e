// The `doctor` command.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import type { Board } from "../boards/catalog/index";
import { type Check, runChecks, Warning } from "./checks";
import { UserError } from "./errors";
import { checkIdf, needsIdf } from "./firmware/idf";
import { secretsFor } from "./firmware/main-module";
import { sdkPath } from "./firmware/sdk";
import { chooseBoard } from "./options";
import { findProject, type Project, SETTINGS_FILE } from "./project/project";
import { checkPort, listPorts } from "./serial/ports";
import { compiler } from "./xs-build";

const BUILD_TOOLS = process.platform === "darwin" ? "xcode-select --install" : "sudo apt install build-essential";

function versionOf([command, ...args]: string[], remedy: string): string {
  const { status, stdout } = spawnSync(command, [...args, "--version"], { encoding: "utf8" });
  if (status !== 0) throw new UserError(`${command} does not run. ${remedy}`);
  return stdout.split("\n")[0];
}

function checkCompiler(): string {
  if (process.platform === "win32") throw new Warning("XS does not build on Windows. Use: sim --engine node");
  return versionOf(compiler(), `Install one with "${BUILD_TOOLS}", or use sim --engine node, which needs none.`);
}

const sdkVersion = (): string => readFileSync(sdkPath("tools", "VERSION"), "utf8").trim();

function warnOfTcpFault(): never {
  throw new Warning(
    "SDK 8.2.3 is reported to panic on the ESP32 when a socket closes with data in flight.\n" +
      "mcp-xs keeps connections open to make that rare. If a board restarts under load, see whether it is fixed:\n" +
      "https://github.com/Moddable-OpenSource/moddable/issues/1655",
  );
}

async function checkPorts(named: string | undefined): Promise<string> {
  const ports = named === undefined ? await listPorts() : [{ path: named, description: "as named" }];
  if (ports.length === 0) throw new Warning("no board is plugged in. If one is, try a USB cable that carries data.");
  for (const { path } of ports) checkPort(path);
  return ports.map(({ path, description }) => `${path} (${description})`).join(", ");
}

async function checkProject(finding: Promise<Project | undefined>): Promise<string> {
  const project = await finding;
  if (!project) throw new Warning(`there is no ${SETTINGS_FILE} here. Start a project with: npx mcp-xs init`);
  const { name, board, app } = project.settings;
  if (!existsSync(app)) throw new UserError(`there is no app file at ${app}. Mend "app" in the settings.`);
  await secretsFor(project);
  if (!project.settings.allowAnyoneWithoutToken) return `${name}, for ${board}`;
  throw new Warning(`the settings let anyone in the network use ${name}. Remove allowAnyoneWithoutToken to stop that.`);
}

/** `mcp-xs doctor`: says what is missing, and how to get it. */
export async function doctor(options: { board?: Board; port?: string }): Promise<void> {
  const finding = findProject();
  const { platform } = chooseBoard(options.board, (await finding.catch(() => undefined))?.settings);
  const esp32: Check[] = [
    ["ESP-IDF, for build and flash", () => checkIdf()],
    ["TCP in the SDK", warnOfTcpFault],
  ];
  const failures = await runChecks([
    ["Node", () => process.version],
    ["C compiler, for sim", checkCompiler],
    ["make, for build", () => versionOf(["make"], `Install it with "${BUILD_TOOLS}".`)],
    ["Moddable SDK, for build", () => `${sdkVersion()} in ${sdkPath()}`],
    ...(needsIdf(platform) ? esp32 : []),
    ["Serial port, for flash", () => checkPorts(options.port ?? (process.env.UPLOAD_PORT || undefined))],
    ["Project", () => checkProject(finding)],
  ]);
  if (failures > 0) throw new UserError(`${failures} to mend. Each line says which commands it matters for.`);
}
