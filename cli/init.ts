// The `init` command.
import { randomBytes } from "node:crypto";
import { appendFileSync, chmodSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import input from "@inquirer/input";
import askHidden from "@inquirer/password";
import select from "@inquirer/select";
import { BOARDS } from "../boards/catalog/index";
import { UserError } from "./errors";
import { packagePath } from "./package";
import { checkEnvUntracked, findProject, findSettings, SETTINGS_FILE } from "./project/project";
import { readSecrets, SECRET_KEYS, secretLine, type Secrets } from "./project/secrets";
import { NAME, NAME_RULE } from "./project/settings";
import { appText, settingsText, TSCONFIG_TEXT } from "./project/templates";
import { readText } from "./project/text";
import { shellWord } from "./shell";

export interface InitOptions {
  yes?: boolean;
  name?: string;
  board?: string;
  transport?: string;
}

interface Answers extends Secrets {
  name: string;
  board: string;
  transport: string;
}

function nameAfter(folder: string): string {
  const letters = basename(folder).normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  return (
    letters
      .replace(/[^a-z0-9]+/g, "-")
      .slice(0, 32)
      .replace(/^-|-$/g, "") || "my-device"
  );
}

async function askWifi(): Promise<Secrets> {
  const fits = (key: string) => (value: string) => {
    try {
      return Boolean(secretLine(key, value));
    } catch (error) {
      return (error as Error).message;
    }
  };
  const ssid = await input({ message: "Wi-Fi network (empty to fill in later)", validate: fits(SECRET_KEYS.ssid) });
  if (ssid === "") return {};
  return { ssid, password: await askHidden({ message: "Wi-Fi password", validate: fits(SECRET_KEYS.password) }) };
}

async function ask(given: InitOptions, defaults: Answers, asksWifi: boolean): Promise<Answers> {
  if (!process.stdin.isTTY) throw new UserError("there is no terminal to ask on. Add --yes to take the defaults.");
  const validate = (name: string): string | true => NAME.test(name) || `The name ${NAME_RULE}.`;
  const name = given.name ?? (await input({ message: "Name of the device", default: defaults.name, validate }));
  const board = given.board ?? (await select<string>({ message: "Board", choices: BOARDS.map(({ name }) => name) }));
  const choices = [
    { name: "Wi-Fi (HTTP)", value: "http" },
    { name: "USB cable (serial)", value: "serial" },
  ];
  const transport = given.transport ?? (await select({ message: "Clients reach it by", choices }));
  return { name, board, transport, ...(transport === "http" && asksWifi ? await askWifi() : {}) };
}

function onInterrupt(error: Error): never {
  throw error.name === "ExitPromptError" ? new UserError("stopped. Nothing was written.") : error;
}

function report(what: "created" | "added to" | "kept", file: string): void {
  console.log(`  ${what.padEnd(8)} ${basename(file)}`);
}

function create(file: string, text: string): void {
  if (existsSync(file)) return report("kept", file);
  writeFileSync(file, text, { flag: "wx" });
  report("created", file);
}

function append(file: string, lines: string[], mode?: number): void {
  if (lines.length === 0) return report("kept", file);
  const before = readText(file);
  appendFileSync(file, `${before && !before.endsWith("\n") ? "\n" : ""}${lines.join("\n")}\n`, { mode });
  if (mode !== undefined) chmodSync(file, mode);
  report(before === undefined ? "created" : "added to", file);
}

function writeIgnores(file: string): void {
  const present = (readText(file) ?? "").split("\n").map((line) => line.trim().replace(/^\/|\/$/g, ""));
  const missing = [".env", "node_modules"].filter((name) => !present.includes(name) || present.includes(`!${name}`));
  append(file, missing);
}

function writeSecrets(file: string, present: Secrets, { ssid = "", password = "" }: Secrets): void {
  const lines = [
    ...(present.ssid === undefined ? [secretLine(SECRET_KEYS.ssid, ssid)] : []),
    ...(present.password === undefined ? [secretLine(SECRET_KEYS.password, password)] : []),
    ...(present.token ? [] : [`${SECRET_KEYS.token}=${randomBytes(16).toString("hex")}`]),
  ];
  const heading = existsSync(file) ? [] : ["# These go into the firmware. Keep this file out of git."];
  append(file, [...heading, ...lines], 0o600);
}

function printNextSteps(folder: string, needsWifi: boolean): void {
  const modules = createRequire(join(folder, "app.ts")).resolve.paths("mcp-xs") ?? [];
  const isInstalled = modules.some((path) => existsSync(join(path, "mcp-xs")));
  console.log("\nNext:");
  if (folder !== process.cwd()) console.log(`  cd ${shellWord(folder)}`);
  if (!isInstalled) console.log(`  npm install --install-links ${shellWord(packagePath())}  # for npx and your editor`);
  console.log(`  npx mcp-xs sim --watch  # serves the app from this machine
  npx mcp-xs doctor       # says what a build for the board still needs
  npx mcp-xs flash        # puts the app on the board${needsWifi ? ", once your Wi-Fi is in .env" : ""}`);
}

/** `mcp-xs init`: starts a project. It adds what is missing, and changes nothing that is there. */
export async function init(path: string, options: InitOptions): Promise<void> {
  const folder = resolve(path);
  const inFolder = (name: string): string => join(folder, name);
  if (options.name !== undefined && !NAME.test(options.name)) throw new UserError(`--name ${NAME_RULE}.`);
  checkEnvUntracked(folder);
  const present = readSecrets(inFolder(".env"));
  const found = findSettings(folder);
  const settingsFile = found && dirname(found) === folder ? found : inFolder(SETTINGS_FILE);
  const kept = found === settingsFile ? (await findProject(settingsFile))?.settings : undefined;
  const given = kept
    ? { ...kept, transport: Object.keys(kept.transports).some((name) => name !== "serial") ? "http" : "serial" }
    : options;
  const { name = nameAfter(folder), board = BOARDS[0].name, transport = "http" } = given;
  const defaults: Answers = { name, board, transport };
  const answers = options.yes ? defaults : await ask(given, defaults, present.ssid === undefined).catch(onInterrupt);

  try {
    mkdirSync(folder, { recursive: true });
    console.log(`In ${folder}:`);
    create(kept?.app ?? inFolder("app.ts"), appText(answers.name));
    create(settingsFile, settingsText(answers.name, answers.board, answers.transport));
    create(inFolder("tsconfig.json"), TSCONFIG_TEXT);
    // Before .env, so that the secrets are never there unignored.
    writeIgnores(inFolder(".gitignore"));
    writeSecrets(inFolder(".env"), present, answers);
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall) throw error;
    throw new UserError(`cannot write the project (${(error as Error).message}). Give a folder that you can write to.`);
  }
  printNextSteps(folder, answers.transport === "http" && !answers.ssid && !present.ssid);
}
