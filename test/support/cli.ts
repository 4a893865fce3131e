// Runs the mcp-xs command as a user does, in folders of the test's own.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { root, run, type Running } from "./sim";

export const BIN = join(root, "bin", "mcp-xs.js");
const UNSET = { MCP_XS_TOKEN: "", MODDABLE: "", IDF_PATH: "", UPLOAD_PORT: "" };

export interface Started extends Running {
  stdout(): string;
  /** The first match in standard output. Rejects if the process ends without one. */
  waitForOutput(pattern: RegExp): Promise<RegExpExecArray>;
}

export function startProgram(cwd: string, [command, ...args]: string[], env = {}): Started {
  const running = run({ command, args, cwd, env: { ...(process.env as Record<string, string>), ...UNSET, ...env } });
  let stdout = "";
  running.child.stdout.setEncoding("utf8").on("data", (text) => (stdout += text));
  const waitForOutput = (pattern: RegExp) =>
    new Promise<RegExpExecArray>((resolve, reject) => {
      const check = () => pattern.test(stdout) && resolve(pattern.exec(stdout)!);
      running.child.stdout.on("data", check);
      check();
      running.exited.then(() => reject(new Error(`exited before printing ${pattern}:\n${stdout}${running.stderr()}`)));
    });
  return { ...running, stdout: () => stdout, waitForOutput };
}

export const startCli = (cwd: string, args: string[], env = {}) =>
  startProgram(cwd, [process.execPath, BIN, ...args], env);

export async function finished(started: Started) {
  const code = await started.exited;
  return { code, stdout: started.stdout(), stderr: started.stderr(), all: started.stdout() + started.stderr() };
}

export const cli = (cwd: string, args: string[], env = {}) => finished(startCli(cwd, args, env));

/** Gives each test of a suite an empty folder. `write` puts files there, and `keep` stops a process after the test. */
export function scratch(prefix = `mcp-xs it's "a" $test `) {
  const kept: { stop(): unknown }[] = [];
  const space = {
    folder: "",
    path: (name: string) => join(space.folder, name),
    write(name: string, contents: string | Uint8Array, mode?: number) {
      mkdirSync(dirname(space.path(name)), { recursive: true });
      writeFileSync(space.path(name), contents, { mode });
      return space.path(name);
    },
    keep: <T extends { stop(): unknown }>(running: T) => (kept.push(running), running),
  };
  beforeEach(() => (space.folder = realpathSync(mkdtempSync(join(tmpdir(), prefix)))));
  afterEach(async () => {
    for (const running of kept.splice(0).reverse()) await running.stop();
    rmSync(space.folder, { recursive: true });
  });
  return space;
}

/**
 * Runs a shell command on a pseudo-terminal, by util-linux's `script`. What the test writes to the child's input is
 * typed on that terminal.
 */
export const onTerminal = (cwd: string, command: string, env = {}) =>
  startProgram(cwd, ["script", "--quiet", "--return", "--command", command, "/dev/null"], env);

/** A pseudo-terminal as a board's port. What is written to `child.stdin` comes out of `path`, and the reverse. */
export async function openCable(cwd: string) {
  const far = onTerminal(cwd, "stty raw -echo; tty; exec sleep 120");
  const [, path] = await far.waitForOutput(/(\/dev\/\S+)\r?\n/);
  return { ...far, path };
}
