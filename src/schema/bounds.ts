// What one validation may cost. A step is the assertions of one subschema on one value, or about as much other work.
import { isContainer, isObject, memberOf, namesOf } from "./json";
import { SchemaViolation } from "./violation";

/** Subschemas open at once: four for each of a message's 16 levels. Each holds 9 slots. */
export const maxFrames = 64;

/** Steps that any value may take. */
export const baseSteps = 4000;

/** Further steps for each value within the value, which keeps the bound linear in the input. */
const stepsPerValue = 40;

/** Characters that a pattern reads in one step. Each earns a step, so that three patterns can read them all. */
export const charactersPerStep = 3;

export function tooDeep(): SchemaViolation {
  return new SchemaViolation(`the value is nested too deeply to check (over ${maxFrames} levels of its schema)`);
}

/** The steps that a value earns by its size. Only counted when `baseSteps` have run out. */
export function stepsEarnedBy(root: unknown): number {
  let steps = 0;
  const levels: { container: object; names: string[] | undefined; at: number }[] = [
    { container: [root], names: undefined, at: 0 },
  ];
  while (levels.length) {
    const level = levels[levels.length - 1];
    if (level.at === (level.names ?? (level.container as unknown[])).length) {
      levels.pop();
      continue;
    }
    const key = level.names ? level.names[level.at++] : level.at++;
    const value = memberOf(level.container, key);
    steps += stepsPerValue;
    if (typeof key === "string") steps += key.length;
    if (typeof value === "string") steps += value.length;
    if (!isContainer(value)) continue;
    if (levels.length > maxFrames) throw tooDeep();
    levels.push({ container: value, names: isObject(value) ? namesOf(value) : undefined, at: 0 });
  }
  return steps;
}
