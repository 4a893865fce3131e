// `npm run bench`
import { Command, Option } from "commander";
import { Missing } from "./needs";
import { demo } from "./preloaded";
import { type Figures, writeReport } from "./report";
import { type Build, BUILDS, rows } from "./rows";

const builds = Object.keys(BUILDS) as Build[];

const options = new Command("bench")
  .description("measure the budgets; docs/measurements.md tells how")
  .addOption(new Option("--only <row...>", "measure these rows alone").choices(rows.map(({ name }) => name)))
  .addOption(new Option("--on <build...>", "measure these builds alone").choices(builds))
  .option("--profile", "keep each callgrind profile in .cache/bench, and print it by function")
  .option("--bundled", "preload the demo as one bundle, which builds sooner than its manifests do")
  .addOption(new Option("--write", "write the table in docs/measurements.md").conflicts(["only", "on", "bundled"]))
  .parse()
  .opts<{ only?: string[]; on?: Build[]; profile?: boolean; bundled?: boolean; write?: boolean }>();
demo.bundled = options.bundled ?? false;

function explain(error: unknown): string {
  if (error instanceof Missing) return `not measured: ${error.message}`;
  console.error(error);
  process.exitCode = 1;
  return "failed";
}

const figures: Figures = new Map();
for (const row of rows.filter(({ name }) => options.only?.includes(name) ?? true)) {
  const cells: Partial<Record<Build, string>> = {};
  figures.set(row, cells);
  for (const build of (options.on ?? builds).filter((name) => row.cells[name])) {
    cells[build] = await row.cells[build]!(options).catch(explain);
    const goal = row.goal && build !== "official" ? ` (goal: ${row.goal})` : "";
    console.log(`${row.title} [${BUILDS[build]}]: ${cells[build]}${goal}`);
  }
}
if (options.write) writeReport(figures);
