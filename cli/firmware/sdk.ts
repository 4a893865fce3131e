// The Moddable SDK that the user installed, and running its tools.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { UserError } from "../errors";
import { packagePath } from "../package";
import { SECRET_KEYS } from "../project/secrets";

const TOOLS = join("build", "bin", process.platform === "darwin" ? "mac" : "lin", "release");

/** A path inside the SDK. Throws, with the remedy, if there is none. */
export function sdkPath(...parts: string[]): string {
  const { MODDABLE } = process.env;
  if (process.platform === "win32") throw new UserError("building for a board needs Linux or macOS. Use WSL.");
  if (!MODDABLE) {
    throw new UserError(
      'this needs the Moddable SDK. Install it with "npx xs-dev setup" and open a new terminal, or set MODDABLE.',
    );
  }
  if (!existsSync(join(MODDABLE, TOOLS, "mcconfig"))) {
    throw new UserError(
      `there is no ${join(MODDABLE, TOOLS, "mcconfig")}. Set MODDABLE to an SDK whose tools are built.`,
    );
  }
  return resolve(MODDABLE, ...parts);
}

/** The SDK writes paths into makefiles and shell commands without quoting them. */
export function checkPlainPath(path: string, remedy: string): void {
  if (!/^[\p{L}\p{N}_@+./-]*$/u.test(path)) {
    throw new UserError(`the SDK's makefiles cannot take a space or a sign in a path, as in ${path}. ${remedy}.`);
  }
}

interface ToolOptions {
  cwd?: string;
  env?: Record<string, string>;
  remedy?: string;
  /** Gets each line as it comes, which is then neither returned nor put in an error. */
  onLine?(line: string): void;
}

/** Runs a program with the SDK's tools and our `tsc` on the path, and returns what it printed. */
export async function runTool([command, ...args]: string[], options: ToolOptions = {}): Promise<string> {
  const lines: string[] = [];
  const { cwd, remedy = "", onLine = (line) => lines.push(`${line}\n`) } = options;
  const PATH = [sdkPath(TOOLS), packagePath("node_modules", ".bin"), process.env.PATH].join(delimiter);
  const secrets = Object.fromEntries(Object.values(SECRET_KEYS).map((key) => [key, undefined]));
  const env = { ...process.env, ...secrets, MODDABLE: sdkPath(), PATH, ...options.env };
  const tool = spawn(command, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  for (const input of [tool.stdout, tool.stderr]) createInterface({ input }).on("line", onLine);
  const failure = await new Promise<string | undefined>((done) => {
    tool.on("error", (error: NodeJS.ErrnoException) => done(error.code === "ENOENT" ? "is not installed" : `${error}`));
    tool.on("close", (code) => done(code === 0 ? undefined : "failed:"));
  });
  if (failure === undefined) return lines.join("");
  const output = lines.filter((line) => !/^# (xsc|xsid|tsc) /.test(line)).join("");
  throw new UserError(`${command} ${failure}\n${output}${remedy}`.trimEnd());
}
