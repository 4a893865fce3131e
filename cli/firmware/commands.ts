// The `build`, `flash` and `logs` commands.
import { realpathSync, statSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { Board } from "../../boards/catalog/index";
import { UserError } from "../errors";
import { chooseBoard } from "../options";
import { findProject, needProject, type Project } from "../project/project";
import type { Secrets } from "../project/secrets";
import { adviceFor, followLog } from "../serial/log";
import { findPort } from "../serial/ports";
import { compileFirmware, deployFirmware, linkApp, type Plan } from "./build";
import { checkSecrets } from "./check-secrets";
import { checkIdf, needsIdf } from "./idf";
import { type FirmwareSettings, secretsFor } from "./main-module";
import { describeLink, describeWarnings } from "./report";
import { checkPlainPath, sdkPath } from "./sdk";

export interface BoardOptions {
  board?: Board;
  port?: string;
  baud?: number;
}

function settingsFor(app: string | undefined, project: Project | undefined): FirmwareSettings {
  if (project) return { ...project.settings, app: app === undefined ? project.settings.app : resolve(app) };
  if (app !== undefined) return { app: resolve(app), transports: { http: { port: 80 } }, manifests: [] };
  throw new UserError("there is no project here, so name the app's file. Or start a project with: npx mcp-xs init");
}

async function linkAndReport(settings: FirmwareSettings, board: Board): Promise<Plan> {
  console.error(`Linking ${relative(".", settings.app)} for ${board.name}`);
  const plan = await linkApp(settings, board);
  console.log(describeLink(plan, board));
  if (plan.warnings.length > 0) console.error(`mcp-xs: ${describeWarnings(plan.warnings)}`);
  if (plan.missingNatives.length > 0) {
    console.error(`mcp-xs: no C source seems to define ${plan.missingNatives.join(", ")}. A manifest may be missing.`);
  }
  if (plan.image.flash.total > (board.memory?.flashBytes ?? Infinity)) {
    throw new UserError(`the app does not fit in the flash of ${board.name}. Keep less data in it.`);
  }
  return plan;
}

/** Everything that can be found missing is, before the long work starts. */
async function prepare(project: Project, { platform }: Board): Promise<Secrets> {
  sdkPath();
  if (needsIdf(platform)) checkIdf();
  if (project.settings.allowAnyoneWithoutToken) console.error("mcp-xs: this firmware serves anyone, without a token.");
  return secretsFor(project);
}

async function compile(settings: FirmwareSettings, board: Board, secrets: Secrets): Promise<[Plan, string]> {
  for (const warning of await checkSecrets(settings.app, board, secrets)) console.error(`mcp-xs: ${warning}`);
  const plan = await linkAndReport(settings, board);
  console.error("Compiling the firmware. The first time takes some minutes.");
  return [plan, await compileFirmware(plan, secrets)];
}

/** `mcp-xs build`: makes the firmware, or with `linkOnly` just links the JavaScript. */
export async function build(app: string | undefined, options: BoardOptions & { linkOnly?: boolean }): Promise<void> {
  if (options.linkOnly) {
    const project = await findProject(app);
    return void (await linkAndReport(settingsFor(app, project), chooseBoard(options.board, project?.settings)));
  }
  const project = await needProject(app);
  const board = chooseBoard(options.board, project.settings);
  const [, files] = await compile(settingsFor(app, project), board, await prepare(project, board));
  console.log(`The firmware is in ${files}\nIt holds your secrets, so do not share it. Next: npx mcp-xs flash`);
}

/** Builds and flashes, and returns the board's port and the secrets that it now holds. */
export async function install(
  project: Project,
  app: string | undefined,
  options: BoardOptions,
): Promise<[string, Secrets]> {
  const board = chooseBoard(options.board, project.settings);
  const secrets = await prepare(project, board);
  const port = await findPort(options.port);
  const device = realpathSync(port);
  // Given anything else, the SDK's script would pick a port by itself.
  if (!statSync(device).isCharacterDevice()) throw new UserError(`${port} is no serial port. See: npx mcp-xs doctor`);
  checkPlainPath(device, "Name the port by its path in /dev");
  const [plan] = await compile(settingsFor(app, project), board, secrets);
  console.error(`Flashing the board at ${port}`);
  await deployFirmware(plan, secrets, await findPort(device));
  return [port, secrets];
}

function follow(
  project: Project | undefined,
  port: string,
  secrets: Secrets,
  baud?: number,
  reset?: boolean,
): Promise<void> {
  let last: string | undefined;
  return followLog(port, {
    ...{ secrets, reset, baud: baud ?? project?.settings.transports.serial?.baud },
    onServing(url, namedUrl) {
      if (project && url !== last) console.log(adviceFor(project, url, namedUrl));
      last = url;
    },
  });
}

/** `mcp-xs flash`: builds, flashes, and follows the log. */
export async function flash(app: string | undefined, options: BoardOptions & { logs: boolean }): Promise<void> {
  const project = await needProject(app);
  const [port, secrets] = await install(project, app, options);
  // Following the log would keep the port from the clients of a board that has no other transport.
  if (Object.keys(project.settings.transports).every((name) => name === "serial"))
    return console.log("Flashed. The board serves on its port. Try: npx mcp-xs tools");
  if (!options.logs) return console.log("Flashed. To see the board's address, use: npx mcp-xs logs --reset");
  await follow(project, port, secrets, options.baud, true);
}

/** `mcp-xs logs`: follows the log. */
export async function logs(options: BoardOptions & { reset?: boolean }): Promise<void> {
  const project = await findProject();
  await follow(project, await findPort(options.port), (await project?.secrets()) ?? {}, options.baud, options.reset);
}
