// The Moddable SDK that the user installed, and running its tools.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import { UserError } from "../../cli/errors";
import { packagePath } from "../../cli/package";

const TOOLS = join("build", "bin", process.platform === "darwin" ? "mac" : "lin", "release");

/** A path inside the SDK. Throws, with the remedy, if there is none. */
export function sdkPath(...parts: string[]): string {
  const { MODDABLE } = process.env;
  if (!MODDABLE) {
    throw new UserError(
      "this needs the Moddable SDK. Install it, and set MODDABLE to its folder (see docs/boards.md).",
    );
  }
  if (!existsSync(join(MODDABLE, TOOLS, "mcconfig"))) {
    throw new UserError(
      `there is no ${join(MODDABLE, TOOLS, "mcconfig")}. Set MODDABLE to an SDK whose tools are built.`,
    );
  }
  return resolve(MODDABLE, ...parts);
}

interface ToolOptions {
  cwd?: string;
  env?: Record<string, string>;
  remedy?: string;
}

/** Runs a program with the SDK's tools and our `tsc` on the path, and returns what it printed. */
export async function runTool(
  [command, ...args]: string[],
  { cwd, env, remedy = "" }: ToolOptions = {},
): Promise<string> {
  const PATH = [sdkPath(TOOLS), packagePath("node_modules", ".bin"), process.env.PATH].join(delimiter);
  const options = { cwd, env: { ...process.env, MODDABLE: sdkPath(), PATH, ...env }, maxBuffer: 1 << 26 };
  try {
    const { stdout, stderr } = await promisify(execFile)(command, args, options);
    return stdout + stderr;
  } catch (error) {
    // The error's own message has the command line, where there may be a token.
    const { code, stdout = "", stderr = "" } = error as { code: unknown; stdout?: string; stderr?: string };
    const output = (stdout + stderr).replace(/^# (xsc|xsid|tsc) .*\n/gm, "");
    throw new UserError(
      `${command} ${code === "ENOENT" ? "is not installed" : "failed:"}\n${output}${remedy}`.trimEnd(),
    );
  }
}

/** Runs a script's body, and turns a UserError into a message and an exit code. */
export async function runScript(body: () => Promise<unknown>): Promise<void> {
  try {
    await body();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    console.error(`mcp-xs: ${error.message}`);
    process.exitCode = 1;
  }
}
