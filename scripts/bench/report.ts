// Writes the figures into docs/measurements.md.
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, machine, type } from "node:os";
import { packagePath, readPackageJson } from "../../cli/package";
import { sdkPath } from "../../cli/firmware/sdk";
import { type Build, BUILDS, type Row } from "./rows";

export type Figures = Map<Row, Partial<Record<Build, string>>>;

function table(figures: Figures): string {
  const builds = Object.keys(BUILDS) as Build[];
  const header = ["", "Goal", ...Object.values(BUILDS)];
  const body = [...figures].map(([row, cells]) => [row.title, row.goal, ...builds.map((build) => cells[build])]);
  return [header, header.map(() => "---"), ...body].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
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

export function writeReport(figures: Figures): void {
  const file = packagePath("docs", "measurements.md");
  const section = /(<!-- bench -->\n)[^]*(<!-- \/bench -->)/;
  const page = readFileSync(file, "utf8");
  if (!section.test(page)) throw new Error(`${file} has no <!-- bench --> and <!-- /bench --> to write between`);
  writeFileSync(
    file,
    page.replace(section, (_, open, close) => `${open}${table(figures)}\n\n${hardware()}\n${close}`),
  );
}
