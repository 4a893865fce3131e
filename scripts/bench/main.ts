// `npm run bench`
import { Command, Option } from "commander";
import { Missing } from "./needs";
import { BUILDS, rows } from "./rows";

const options = new Command("bench")
  .addOption(new Option("--only <row...>", "measure these rows alone").choices(rows.map(({ name }) => name)))
  .addOption(new Option("--on <build...>", "measure these builds alone").choices(BUILDS))
  .option("--profile", "keep each callgrind profile in .cache/bench, and print it by function")
  .parse()
  .opts<{ only?: string[]; on?: string[]; profile?: boolean }>();

for (const row of rows.filter(({ name }) => options.only?.includes(name) ?? true)) {
  for (const build of BUILDS.filter((name) => options.on?.includes(name) ?? true)) {
    const figure = await row.cells[build]?.(options).catch((error) => {
      if (error instanceof Missing) return `not measured: ${error.message}`;
      throw error;
    });
    if (figure) console.log(`${row.title}, ${build}: ${figure}${row.goal ? ` (goal: ${row.goal})` : ""}`);
  }
}
