import { maxFrames, tooDeep } from "../bounds";
import { memberOf, namesOf } from "../json";
import type { Keyword } from "../model";
import type { Run } from "../run";
import { fault } from "../violation";

interface Choices {
  readonly keyword: "const" | "enum";
  readonly values: readonly unknown[];
  readonly text: string;
}

/** `const` and `enum` when every choice is a scalar. */
export const enumeration: Keyword<Choices> = {
  test: (choices, value) => (choices.values.includes(value) ? undefined : fault(choices.keyword, choices.text)),
};

/** `const` and `enum` when some choice is an array or an object. */
export const constant: Keyword<Choices> = {
  test(choices, value, run) {
    for (let at = 0; at < choices.values.length; at++) {
      if (compare(choices.values[at], value, run) === 0) return undefined;
    }
    return fault(choices.keyword, choices.text);
  },
};

export const uniqueItems: Keyword<true> = {
  test(_, value, run) {
    if (!Array.isArray(value)) return undefined;
    // Sorting needs one array where a Set needs three slots an item, and a peer cannot make it quadratic.
    const sorted = value.slice().sort((left, right) => compare(left, right, run));
    for (let at = 1; at < sorted.length; at++) {
      if (compare(sorted[at - 1], sorted[at], run) === 0) return fault("uniqueItems", "must not repeat an item");
    }
    return undefined;
  },
};

/** Two containers whose parts are being compared. */
interface Level {
  readonly parent: Level | undefined;
  readonly depth: number;
  readonly lefts: readonly unknown[];
  readonly rights: readonly unknown[];
  at: number;
}

/** A total order in which equal JSON values, and only those, compare as 0. */
function compare(left: unknown, right: unknown, run: Run | undefined): number {
  for (let level: Level | undefined; ; right = level.rights[level.at++]) {
    if (run) run.steps--;
    if (left !== right) {
      if (typeof left !== typeof right) return typeof left < typeof right ? -1 : 1;
      if (typeof left !== "object") return (left as string) < (right as string) ? -1 : 1;
      if (left === null || right === null) return left === null ? -1 : 1;
      if (Array.isArray(left) !== Array.isArray(right)) return Array.isArray(left) ? -1 : 1;
      const depth: number = (level?.depth ?? 0) + 1;
      if (depth > maxFrames) throw tooDeep();
      level = { parent: level, depth, lefts: partsOf(left, run), rights: partsOf(right as object, run), at: 0 };
      if (level.lefts.length !== level.rights.length) return level.lefts.length - level.rights.length;
    }
    while (level && level.at === level.lefts.length) level = level.parent;
    if (!level) return 0;
    left = level.lefts[level.at];
  }
}

/** An array's items, or an object's sorted names followed by their values. */
function partsOf(container: object, run: Run | undefined): readonly unknown[] {
  if (Array.isArray(container)) return container;
  const parts: unknown[] = namesOf(container).sort();
  const count = parts.length;
  if (run) run.steps -= count;
  for (let at = 0; at < count; at++) parts.push(memberOf(container, parts[at] as string));
  return parts;
}
