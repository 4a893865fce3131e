import { checkDefinition } from "./definition";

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
