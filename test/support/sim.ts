// Starts the simulator as a user does, for tests and benchmarks.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const engines = ["xs", "node"] as const;

export interface SimOptions {
  /** Absolute, or relative to the project's root. The demo by default. */
  app?: string;
  engine?: (typeof engines)[number];
  args?: string[];
  env?: Record<string, string>;
}

export interface Command {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

/** Bytes as on a 32-bit chip. `peak` is the most that a collection found live; MCP_XS_EXACT_PEAK=1 makes it exact. */
export interface Heap {
  used: number;
  peak: number;
  limit: number;
  /** Property names made since the app loaded. */
  keys: number;
  /** The XS host's process. */
  pid: number;
}

export interface Running {
  child: ChildProcessWithoutNullStreams;
  pid: number;
  stderr(): string;
  /** The first match in standard error at or after `from`. Rejects if the process ends without one. */
  waitFor(pattern: RegExp, from?: number): Promise<RegExpExecArray>;
  /** Collects garbage and reads the figures. XS only. */
  heap(): Promise<Heap>;
  /** The exit code, or null after a signal. */
  exited: Promise<number | null>;
  stop(): Promise<void>;
}

export interface Sim extends Running {
  /** Ends in /mcp. */
  url: string;
  port: number;
}

export interface StdioSim extends Running {
  /** Writes an object as one line of JSON, and text or bytes as they are. */
  send(message: object | string | Uint8Array): void;
  /** The next line of standard output, or undefined at its end. */
  nextLine(): Promise<string | undefined>;
  /** Ends standard input. */
  end(): void;
}

/** The one place that says what is run. With MCP_XS_PRELOADED set, XS is a program that the SDK preloaded. */
export function simCommand({ app, engine = "xs", args = [], env = {} }: SimOptions = {}): Command {
  const preloaded = engine === "xs" && (env.MCP_XS_PRELOADED ?? process.env.MCP_XS_PRELOADED);
  const script = preloaded ? ["--import=tsx", `${root}scripts/sdk/sim.ts`] : [`${root}scripts/bootstrap-start.js`];
  return {
    command: process.execPath,
    args: [...script, ...(app ? [app] : []), "--engine", engine, ...args],
    env: { ...(process.env as Record<string, string>), MCP_XS_TOKEN: "", INIT_CWD: root, ...env },
    cwd: root,
  };
}

/** What the official clients' StdioClientTransport takes. */
export function stdioCommand(options: SimOptions = {}): Command {
  return simCommand({ ...options, args: ["--stdio", ...(options.args ?? [])] });
}

const live = new Set<ChildProcessWithoutNullStreams>();
process.on("exit", () => live.forEach((child) => child.kill()));

/** Starts a command and follows its standard error. */
export function run({ command, args, env, cwd }: Command): Running {
  const child = spawn(command, args, { env, cwd });
  live.add(child);
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text) => (stderr += text));
  // A test may write to a process that has exited. It learns of that from `exited`.
  child.stdin.on("error", () => {});
  const exited = new Promise<number | null>((resolve, reject) => child.on("close", resolve).on("error", reject));
  child.on("close", () => live.delete(child));

  function waitFor(pattern: RegExp, from = 0): Promise<RegExpExecArray> {
    return new Promise((resolve, reject) => {
      function check() {
        const match = pattern.exec(stderr.slice(from));
        if (!match) return;
        child.stderr.off("data", check);
        resolve(match);
      }
      child.stderr.on("data", check);
      check();
      exited.then((code) => reject(new Error(`exited with ${code} before printing ${pattern}:\n${stderr}`)), reject);
    });
  }

  async function heap(): Promise<Heap> {
    const report = waitFor(/heap: used=(-?\d+) peak=(\d+) limit=(\d+) keys=(\d+) pid=(\d+)\n/, stderr.length);
    child.kill("SIGUSR2");
    const [used, peak, limit, keys, pid] = (await report).slice(1).map(Number);
    return { used, peak, limit, keys, pid };
  }

  async function stop(): Promise<void> {
    child.kill();
    child.stdout.resume();
    await exited;
  }

  return { child, pid: child.pid!, stderr: () => stderr, waitFor, heap, exited, stop };
}

/** Resolves when it has connected to its broker or router once more. */
export const nextOnline = (sim: Running) => sim.waitFor(/Serving MCP/, sim.stderr().length);

/** Serves an app over HTTP on a free port, unless `args` name one. */
export async function startSim(options: SimOptions = {}): Promise<Sim> {
  const running = run(simCommand({ ...options, args: ["--port", "0", ...(options.args ?? [])] }));
  const [, url, port] = await running.waitFor(/Serving MCP at (http:\S+:(\d+)\/mcp)[^]*Try: .*\n/);
  return { ...running, url, port: Number(port) };
}

/** Serves an app over stdio. Call `heap()` only after a first reply. */
export function startStdio(options: SimOptions = {}): StdioSim {
  const running = run(stdioCommand(options));
  const { stdin, stdout } = running.child;
  const lines = createInterface({ input: stdout })[Symbol.asyncIterator]();
  return {
    ...running,
    send(message) {
      const raw = typeof message === "string" || message instanceof Uint8Array;
      stdin.write(raw ? message : `${JSON.stringify(message)}\n`);
    },
    nextLine: async () => (await lines.next()).value,
    end: () => void stdin.end(),
  };
}
