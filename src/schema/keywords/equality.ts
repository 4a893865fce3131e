import { maxFrames, tooDeep } from "../bounds";
import { isContainer, memberOf, namesOf } from "../json";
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

/** Its operand is `Schema.exact`. Without that, objects may have lost names, and `items` is sure to refuse them. */
export const uniqueItems: Keyword<boolean> = {
  test(exact, value, run) {
    if (!Array.isArray(value) || (!exact && value.some(isContainer))) return undefined;
    // Insertion by binary search: one array, where a Set takes three slots an item, and less stack than `sort`.
    const sorted = value.slice();
    for (let count = 1; count < sorted.length; count++) {
      let low = 0;
      for (let high = count; low < high;) {
        const order = compare(sorted[(low + high) >> 1], value[count], run);
        if (order === 0) return fault("uniqueItems", "must not repeat an item");
        if (order < 0) low = ((low + high) >> 1) + 1;
        else high = (low + high) >> 1;
      }
      sorted.copyWithin(low + 1, low, count)[low] = value[count];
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
      const lefts = Array.isArray(left) ? left : withValues(namesOf(left), left, run);
      const rights = Array.isArray(right) ? right : withValues(namesOf(right as object), right as object, run);
      level = { parent: level, depth, lefts, rights, at: 0 };
      if (lefts.length !== rights.length) return lefts.length - rights.length;
    }
    while (level && level.at === level.lefts.length) level = level.parent;
    if (!level) return 0;
    left = level.lefts[level.at];
  }
}

/** Sorts an object's names, and appends their values. */
function withValues(names: unknown[], object: object, run: Run | undefined): readonly unknown[] {
  const count = names.sort().length;
  if (run) run.steps -= count;
  for (let at = 0; at < count; at++) names.push(memberOf(object, names[at] as string));
  return names;
}
