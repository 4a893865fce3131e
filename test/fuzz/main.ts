// npm run fuzz -- --seed 1 --seconds 600 [TARGET…]
import { parseArgs } from "node:util";
import { fuzz, TARGETS } from "./targets";

const options = { seed: { type: "string", default: "1" }, seconds: { type: "string", default: "60" } } as const;
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const names = positionals.length ? positionals : Object.keys(TARGETS);
const [first, seconds] = [Number(values.seed), Number(values.seconds)];
if (!Number.isInteger(first) || !(seconds >= 0) || !names.every((name) => name in TARGETS)) {
  console.error(`Give --seed NUMBER, --seconds NUMBER and any of: ${Object.keys(TARGETS).join(" ")}`);
  process.exit(2);
}

const failed = new Set<string>();
const end = Date.now() + seconds * 1000;
let [seed, cases] = [first, 0];
do {
  for (const name of names.filter((name) => !failed.has(name))) {
    cases += TARGETS[name].count;
    await fuzz(name, seed).catch((error) => {
      failed.add(name);
      console.error(`FAILED: npm run fuzz -- --seed ${seed} --seconds 0 ${name}\n${error.message}\n`);
    });
  }
} while ((seed++, Date.now() < end && failed.size < names.length));
console.log(`${cases} cases with the seeds ${first} to ${seed - 1}. ${failed.size} of ${names.length} targets failed.`);
process.exitCode = failed.size ? 1 : 0;
