// Writes the figures into docs/measurements.md.
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, machine, type } from "node:os";
import { packagePath, readPackageJson } from "../../cli/package";
import { sdkPath } from "../../cli/firmware/sdk";
import type { Case } from "./cases";
import { type Growth, plotOf, SIZES } from "./growth";
import type { Column } from "./matrix";
import { type Build, BUILDS, figure, type Row } from "./rows";

export type Figures = Map<Row, Partial<Record<Build, string>>>;

/** By column, the figure of each case, or why there are none. */
export type Cells = Map<Column, Map<Case, number> | string>;

const PLOT = "growth.svg";

/** In thousands of instructions: twice the budget of `echo`. */
const SMALL_CALL_GOAL = 300;

function table(header: string[], body: (string | number | undefined)[][]): string {
  return [header, header.map(() => "---"), ...body].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export function goalTable(figures: Figures): string {
  const builds = Object.keys(BUILDS) as Build[];
  const body = [...figures].map(([row, cells]) => [row.title, row.goal, ...builds.map((build) => cells[build])]);
  return `${table(["", "Goal", ...Object.values(BUILDS)], body)}\n\n${hardware()}`;
}

/** With `marked`, a small call that misses the goal is in bold. */
export function methodTable(cases: Case[], cells: Cells, marked: boolean): string {
  function cell(one: Case, column: Map<Case, number> | string): string {
    if (typeof column === "string") return one === cases[0] ? column : "";
    const value = column.get(one);
    if (value === undefined) return "";
    return marked && !one.large && value > SMALL_CALL_GOAL ? `**${figure(value)}**` : figure(value);
  }
  const body = cases.map((one) => [one.title, ...[...cells.values()].map((column) => cell(one, column))]);
  return table(["", ...[...cells.keys()].map(({ title }) => title)], body);
}

export function growthTable(growth: Growth | string): string {
  if (typeof growth === "string") return growth;
  const body = [...growth].map(([title, counts]) => [title, ...counts.map((count) => figure(count / 1000))]);
  return `![Instructions against bytes of text](${PLOT})\n\n${table(["Bytes", ...SIZES.map(figure)], body)}`;
}

export function idleTable(wakes: [Column, number | string][]): string {
  return table(["", ...wakes.map(([{ title }]) => title)], [["Wakes a minute", ...wakes.map(([, count]) => count)]]);
}

function hardware(): string {
  const official = readPackageJson<{ version: string }>("node_modules/@modelcontextprotocol/server/package.json");
  const software = [
    `Node ${process.versions.node}`,
    execSync(`${process.env.CC || "cc"} --version`, { encoding: "utf8" }).split("\n")[0],
    ...(process.env.MODDABLE ? [`Moddable SDK ${readFileSync(sdkPath("tools", "VERSION"), "utf8").trim()}`] : []),
    `official SDK ${official.version}`,
  ];
  return `Measured on ${type()} ${machine()}, with ${availableParallelism()} cores of ${cpus()[0].model}.
Software: ${software.join(", ")}.`;
}

/** Puts each table between the comments that have its name. */
export function writeReport(tables: Record<string, unknown>, growth: Growth | string | undefined): void {
  const file = packagePath("docs", "measurements.md");
  let page = readFileSync(file, "utf8");
  for (const [name, text] of Object.entries(tables)) {
    const section = new RegExp(`(<!-- ${name} -->\\n)[^]*(<!-- /${name} -->)`);
    if (!section.test(page)) throw new Error(`${file} has no <!-- ${name} --> and <!-- /${name} --> to write between`);
    page = page.replace(section, (_, open, close) => `${open}${text}\n${close}`);
  }
  writeFileSync(file, page);
  if (growth instanceof Map) writeFileSync(packagePath("docs", PLOT), plotOf(growth));
}
