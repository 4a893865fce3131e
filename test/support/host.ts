import { root, run, type Running } from "./sim";

interface ProgramOptions {
  heap?: number;
  port?: number;
  /** More settings for the program. */
  settings?: object;
  env?: Record<string, string>;
}

export interface Program extends Running {
  /** The value that the program reported under `name`. */
  reported(name: string): Promise<any>;
}

/** Runs one export of a file in test/fixtures/host on a bare host. */
export function runProgram(engine: string, file: string, name: string, options: ProgramOptions = {}): Program {
  const { heap = 65536, port = 0, env = {}, settings = {} } = options;
  const folder = `${root}test/fixtures/host`;
  const running = run({
    command: process.execPath,
    args: [
      "--import=tsx",
      `${folder}/run.ts`,
      engine,
      `${folder}/${file}.ts`,
      name,
      `${heap}`,
      `${port}`,
      JSON.stringify(settings),
    ],
    env: { ...(process.env as Record<string, string>), ...env },
    cwd: root,
  });
  return { ...running, reported: async (key) => JSON.parse((await running.waitFor(RegExp(`^${key}=(.*)\n`, "m")))[1]) };
}
