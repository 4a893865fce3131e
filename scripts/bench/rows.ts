// The rows of the table: what each measures, and its goal.
import { countInstructions, keptAlive, newConnection, overStdio, type Route } from "./instructions";
import { needSdk } from "./needs";
import * as workloads from "./workload";

export const BUILDS = ["simulator", "preloaded"] as const;
export type Build = (typeof BUILDS)[number];

export interface RunOptions {
  profile?: boolean;
}

export interface Row {
  /** For `--only`. */
  name: string;
  title: string;
  goal?: string;
  /** How to fill the cell of each build that the row applies to. */
  cells: Partial<Record<Build, (options: RunOptions) => Promise<string>>>;
}

function instructions(name: string, title: string, workload: workloads.Workload, route: Route, goal?: string): Row {
  const cell = (build: Build) => async (options: RunOptions) => {
    if (build === "preloaded") needSdk();
    const env = { MCP_XS_PRELOADED: build === "preloaded" ? "1" : "" };
    const profile = options.profile ? `${name}-${build}` : undefined;
    return (await countInstructions({ route, workload, env, profile })).toLocaleString("en");
  };
  return { name, title, goal, cells: { simulator: cell("simulator"), preloaded: cell("preloaded") } };
}

export const rows: Row[] = [
  instructions("call", "Instructions a call", workloads.echo, keptAlive, "150,000"),
  instructions("first", "Instructions for a connection's first call", workloads.echo, newConnection, "250,000"),
  instructions("legacy", "Instructions: a 2025-11-25 request", workloads.legacyEcho, keptAlive),
  instructions("alternating", "Instructions: `echo` and `add` in turn", workloads.alternating, keptAlive),
  instructions("add", "Instructions: `add`, with structured output", workloads.add, keptAlive),
  instructions("async", "Instructions: an async handler", workloads.asynchronous, keptAlive),
  instructions("long", "Instructions: 7 KB of text", workloads.longEcho, keptAlive),
  instructions("non-ascii", "Instructions: text that is not ASCII", workloads.nonAsciiEcho, keptAlive),
  instructions("stdio", "Instructions: over stdio", workloads.echo, overStdio),
];
