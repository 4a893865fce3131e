// `npm run bench`
import { Command, Option } from "commander";
import { type Case, cases } from "./cases";
import { type Growth, measureGrowth } from "./growth";
import { type Column, type Matrix, measureColumn, ON_NODE, ON_XS, TRANSPORTS } from "./matrix";
import { Missing } from "./needs";
import { demo } from "./preloaded";
import { idleWakes } from "./process";
import { type Cells, type Figures, goalTable, growthTable, idleTable, methodTable, writeReport } from "./report";
import { type Build, BUILDS, type Row, rows } from "./rows";

const builds = Object.keys(BUILDS) as Build[];
const TABLES = ["methods", "methods-node", "growth", "idle"];
const namesOf = (all: { name: string }[]): string[] => [...new Set(all.map(({ name }) => name))];
const choice = (flags: string, help: string, names: string[]): Option => new Option(flags, help).choices(names);
const NARROWING = ["only", "on", "case", "over", "bundled"];

const options = new Command("bench")
  .description("measure the budgets; docs/measurements.md tells how")
  .addOption(choice("--only <row...>", "measure these rows and tables alone", [...namesOf(rows), ...TABLES]))
  .addOption(choice("--on <build...>", "of the rows, these builds alone", builds))
  .addOption(choice("--case <case...>", "of the methods, these cases alone", namesOf(cases)))
  .addOption(choice("--over <column...>", "and these columns alone", namesOf([...ON_XS.columns, ...ON_NODE.columns])))
  .option("--profile", "keep each callgrind profile in .cache/bench, and print it by function")
  .option("--bundled", "preload the demo as one bundle, which builds sooner than its manifests do")
  .addOption(new Option("--write", "write the tables and the plot of docs/measurements.md").conflicts(NARROWING))
  .parse()
  .opts<{
    only?: string[];
    on?: Build[];
    case?: string[];
    over?: string[];
    profile?: boolean;
    bundled?: boolean;
    write?: boolean;
  }>();
demo.bundled = options.bundled ?? false;

const chosen = <T extends { name: string }>(all: T[], names?: string[]): T[] =>
  all.filter(({ name }) => names?.includes(name) ?? true);
const wants = (table: string): boolean => options.only?.includes(table) ?? true;

function explain(error: unknown): string {
  if (error instanceof Missing) return `not measured: ${error.message}`;
  console.error(error);
  process.exitCode = 1;
  return "failed";
}

type Job = () => Promise<unknown>;

async function work(queue: Job[]): Promise<void> {
  for (let job; (job = queue.shift());) await job();
}

const figures: Figures = new Map(chosen(rows, options.only).map((row) => [row, {}]));

function jobsOfRow(row: Row): Job[] {
  return (options.on ?? builds)
    .filter((build) => row.cells[build])
    .map((build) => async () => {
      const figure = (figures.get(row)![build] = await row.cells[build]!(options).catch(explain));
      const goal = row.goal && build !== "official" ? ` (goal: ${row.goal})` : "";
      console.log(`${row.title} [${BUILDS[build]}]: ${figure}${goal}`);
    });
}

const chosenCases: Case[] = chosen(cases, options.case);

function jobsOfMatrix(table: string, matrix: Matrix, cells: Cells): Job[] {
  return (wants(table) ? chosen(matrix.columns, options.over) : []).map((column) => {
    cells.set(column, "");
    return async () =>
      cells.set(column, await measureColumn(matrix, column, chosenCases, options.profile).catch(explain));
  });
}

const [onXs, onNode]: Cells[] = [new Map(), new Map()];
let growth: Growth | string | undefined;
const rowJobs = (timed: boolean): Job[] =>
  [...figures.keys()].filter((row) => !!row.timed === timed).flatMap(jobsOfRow);

// Counts do not depend on what else runs, so two are taken at a time while the idle servers are watched.
const idleColumns = wants("idle") ? chosen(TRANSPORTS, options.over) : [];
const watch = async (column: Column): Promise<[Column, number | string]> => [
  column,
  await idleWakes(column.route).catch(explain),
];
const counted = [...rowJobs(false), ...jobsOfMatrix("methods", ON_XS, onXs)];
if (wants("growth")) counted.push(async () => (growth = await measureGrowth().catch(explain)));
const [wakes] = await Promise.all([Promise.all(idleColumns.map(watch)), work(counted), work(counted)]);
await work([...rowJobs(true), ...jobsOfMatrix("methods-node", ON_NODE, onNode)]);

const tables = {
  methods: onXs.size > 0 && methodTable(chosenCases, onXs, true),
  "methods-node": onNode.size > 0 && methodTable(chosenCases, onNode, false),
  growth: growth !== undefined && growthTable(growth),
  idle: wakes.length > 0 && idleTable(wakes),
};
for (const [name, table] of Object.entries(tables)) if (table) console.log(`\n${name}\n${table}`);
if (options.write) writeReport({ bench: goalTable(figures), ...tables }, growth);
