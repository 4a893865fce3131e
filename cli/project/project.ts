// A user's project: a folder with a settings file, and beside it .env.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { UserError } from "../errors";
import type { Secrets } from "./secrets";
import type { ProjectSettings } from "./settings";

export const SETTINGS_FILE = "mcp-xs.yaml";

export interface Project {
  folder: string;
  /** `app` and `manifests` are absolute. */
  settings: ProjectSettings;
  /** Reads .env. Only what needs a secret calls it. */
  secrets(): Promise<Secrets>;
}

/** The nearest settings file, in `folder` or above it. */
export function findSettings(folder: string): string | undefined {
  const file = [SETTINGS_FILE, "mcp-xs.yml"].map((name) => resolve(folder, name)).find(existsSync);
  return file ?? (dirname(folder) === folder ? undefined : findSettings(dirname(folder)));
}

/** The project that `app` lies in, or without one the project of the current folder. */
export async function findProject(app?: string): Promise<Project | undefined> {
  const file = findSettings(app === undefined ? process.cwd() : dirname(resolve(app)));
  if (file === undefined) return undefined;
  // The parsers are loaded only now, so that `sim` without a project does not wait for them.
  const [{ parseSettings }, { readText }] = await Promise.all([import("./settings"), import("./text")]);
  const folder = dirname(file);
  const shown = relative(".", file);
  const settings = parseSettings(readText(shown) ?? "", shown);
  // A path that starts with $(MODDABLE) or its like is mcconfig's to resolve.
  const manifests = settings.manifests.map((path) => (path.startsWith("$(") ? path : resolve(folder, path)));
  const { mqtt } = settings.transports;
  if (mqtt?.ca) mqtt.ca = resolve(folder, mqtt.ca);
  return {
    folder,
    settings: { ...settings, app: resolve(folder, settings.app), manifests },
    secrets: async () => (await import("./secrets")).readSecrets(relative(".", join(folder, ".env"))),
  };
}

/** As `findProject`, for a command that cannot do without. An app from elsewhere takes the current folder's. */
export async function needProject(app?: string): Promise<Project> {
  const project = (await findProject(app)) ?? (await findProject());
  if (project) return project;
  throw new UserError(`there is no ${SETTINGS_FILE} here or in a folder above. Make one with: npx mcp-xs init`);
}

/** Throws if git would commit the folder's .env although it is ignored. */
export function checkEnvUntracked(folder: string): void {
  if (spawnSync("git", ["ls-files", "--error-unmatch", ".env"], { cwd: folder, stdio: "ignore" }).status !== 0) return;
  throw new UserError("git tracks .env, so your secrets would be committed. Stop that with: git rm --cached .env");
}
