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
  test: (choices, value, run) =>
    choices.values.some((choice) => compare(choice, value, run) === 0)
      ? undefined
      : fault(choices.keyword, choices.text),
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

/** A total order in which equal JSON values, and only those, compare as 0. */
function compare(left: unknown, right: unknown, run: Run | undefined): number {
  let levels: { lefts: readonly unknown[]; rights: readonly unknown[]; at: number }[] | undefined;
  for (;;) {
    run?.spend(1);
    if (left !== right) {
      const leftKind = kindOf(left);
      const rightKind = kindOf(right);
      if (leftKind !== rightKind) return leftKind < rightKind ? -1 : 1;
      if (!isContainer(left)) return (left as string) < (right as string) ? -1 : 1;
      const lefts = partsOf(left, run);
      const rights = partsOf(right as object, run);
      if (lefts.length !== rights.length) return lefts.length - rights.length;
      if ((levels ??= []).push({ lefts, rights, at: 0 }) > maxFrames) throw tooDeep();
    }
    let level = levels?.pop();
    while (level && level.at === level.lefts.length) level = levels!.pop();
    if (!level) return 0;
    levels!.push(level);
    left = level.lefts[level.at];
    right = level.rights[level.at++];
  }
}

function kindOf(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

/** An array's items, or an object's values in the order of their names, followed by those names. */
function partsOf(container: object, run: Run | undefined): readonly unknown[] {
  if (Array.isArray(container)) return container;
  const names = namesOf(container).sort();
  run?.spend(names.length);
  return names.map((name) => memberOf(container, name)).concat(names);
}
