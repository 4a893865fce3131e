import type { App } from "./app";
import { checkDefinition } from "./definition";
import type { Extension } from "./extension";

/** Stops the build unless each option is known, and each of `numbers` that is given is a whole number in range. */
export function checkOptions(
  owner: string,
  options: object,
  numbers: readonly string[],
  others: readonly string[] = [],
): void {
  if (typeof options !== "object" || options === null) throw new Error(`${owner} must be an object`);
  checkDefinition(owner, options, {}, [...numbers, ...others]);
  for (const [name, value] of Object.entries(options)) {
    if (!numbers.includes(name) || value === undefined || (Number.isInteger(value) && value > 0 && value <= 1 << 30))
      continue;
    throw new Error(`${owner}: ${name} must be a whole number from 1 to ${1 << 30}`);
  }
}

/** A second of one layer would undo the first's work, or do it again. `isOne` tells the layer's extensions. */
export function checkSingle(app: App, name: string, isOne: (extension: Extension) => boolean): void {
  if (app.extensions.filter(isOne).length > 1) throw new Error(`${name}: an app can have only one`);
}
