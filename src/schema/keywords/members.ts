// Keywords that apply subschemas to the members of an object or an array.
import { isObject, memberOf, namesOf } from "../json";
import type { Key, Keyword, Outline } from "../model";
import { type Frame, isSelected, type Run } from "../run";
import { type Fault, fault } from "../violation";
import { type Automaton, matches } from "./pattern";
import { wrongSize } from "./sizes";

export interface Properties {
  readonly names: readonly string[];
  readonly nodes: readonly number[];
  readonly defaults: readonly unknown[] | undefined;
}

export const properties: Keyword<Properties> = {
  step({ names, nodes }, frame, run, last) {
    if (last || !isObject(frame.value)) return last;
    while (frame.step < names.length) {
      const at = frame.step++;
      const member = memberOf(frame.value, names[at]);
      if (member !== undefined) return run.enter(nodes[at], member, names[at]);
    }
    run.steps -= names.length >> 2;
    return undefined;
  },
  select: ({ names, nodes }, key) => nodes[names.indexOf(key as string)],
  outline({ names }, outline) {
    declare(names, outline);
    outline.listed = true;
  },
  fallback: ({ names, defaults }, name) => defaults?.[names.indexOf(name)],
};

/** Names that a schema speaks of, in `required` for one, without listing them in `properties`. */
export const mentions: Keyword<readonly string[]> = {
  outline: declare,
};

/** One rule for each pattern. */
export const patternProperties: Keyword<{ automaton: Automaton; node: number }> = {
  step: stepThroughObject,
  select: (operand, key, run) =>
    typeof key === "string" && matches(operand.automaton, key, run) ? operand.node : undefined,
  outline: openUp,
};

interface Remainder {
  readonly node: number;
  /** The subschema is not `false`. */
  readonly open: boolean;
}

/** Its rule's `except` has the sibling `properties` and `patternProperties`. */
export const additionalProperties: Keyword<Remainder> = {
  step: stepThroughObject,
  select: selectAnyName,
  outline: outlineRemainder,
};

export const unevaluatedProperties: Keyword<Remainder> = {
  step: stepThroughObject,
  select: selectAnyName,
  lastResort: true,
  outline: outlineRemainder,
};

export const propertyNames: Keyword<number> = {
  step(node, frame, run, last) {
    if (!isObject(frame.value)) return undefined;
    const names = (frame.memo ??= namesOf(frame.value)) as string[];
    if (last) return fault("propertyNames", `has a name that ${last.text}`, names[frame.step - 1]);
    return frame.step < names.length ? run.enter(node, names[frame.step++]) : undefined;
  },
  outline: openUp,
};

export const prefixItems: Keyword<readonly number[]> = {
  step: stepThroughArray,
  select: (nodes, key) => (typeof key === "number" ? nodes[key] : undefined),
};

export const items: Keyword<{ node: number; from: number }> = {
  step: stepThroughArray,
  select: ({ node, from }, key) => (typeof key === "number" && key >= from ? node : undefined),
};

export const unevaluatedItems: Keyword<number> = {
  step: stepThroughArray,
  select: (node, key) => (typeof key === "number" ? node : undefined),
  lastResort: true,
};

/** Stands in `Run.evaluated` for the items that a `contains` has matched. */
const matchedItems: Keyword<Uint8Array> = /* @__PURE__ */ Object.freeze({
  select: (matched: Uint8Array, key: Key) => (matched[key as number] ? 0 : undefined),
});

export const contains: Keyword<{ node: number; min: number; max: number | undefined }> = {
  step({ node, min, max }, frame, run, last) {
    const list = frame.value;
    if (!Array.isArray(list)) return undefined;
    const matched = (frame.memo ??= new Uint8Array(list.length)) as Uint8Array;
    if (frame.step && !last) matched[frame.step - 1] = 1;
    if (frame.step < list.length) return run.enter(node, list[frame.step], frame.step++);
    const count = matched.reduce((sum, one) => sum + one, 0);
    if (count < min) return wrongSize(min === 1 ? "contains" : "minContains", min, "matching item");
    if (max !== undefined && count > max) return wrongSize("maxContains", max, "matching item");
    run.evaluated?.push({ keyword: matchedItems, operand: matched });
    return undefined;
  },
};

function stepThroughObject(operand: unknown, frame: Frame, run: Run, last: Fault | undefined): Fault | undefined {
  if (last || !isObject(frame.value)) return last;
  const names = (frame.memo ??= namesOf(frame.value)) as string[];
  const rule = frame.rules[frame.at];
  while (frame.step < names.length) {
    const name = names[frame.step++];
    const node = rule.keyword.select!(operand, name, run);
    run.steps--;
    if (node === undefined || (rule.except && isSelected(rule.except, 0, name, run))) continue;
    if (rule.keyword.lastResort && isSelected(run.evaluated!, frame.mark, name, run)) continue;
    return run.enter(node, memberOf(frame.value, name), name);
  }
  return undefined;
}

function stepThroughArray(operand: unknown, frame: Frame, run: Run, last: Fault | undefined): Fault | undefined {
  if (last || (frame.step === 0 && !Array.isArray(frame.value))) return last;
  const list = frame.value as unknown[];
  const keyword = frame.rules[frame.at].keyword;
  while (frame.step < list.length) {
    const at = frame.step++;
    const node = keyword.select!(operand, at, run);
    if (node !== undefined && !(keyword.lastResort && isSelected(run.evaluated!, frame.mark, at, run))) {
      return run.enter(node, list[at], at);
    }
    run.steps--;
  }
  return undefined;
}

function selectAnyName(remainder: Remainder, key: Key): number | undefined {
  return typeof key === "string" ? remainder.node : undefined;
}

function declare(names: readonly string[], { declared }: Outline): void {
  for (let at = 0; at < names.length; at++) if (!declared.includes(names[at])) declared.push(names[at]);
}

function openUp(_: unknown, outline: Outline): void {
  outline.open = true;
}

function outlineRemainder(remainder: Remainder, outline: Outline): void {
  outline.listed = true;
  outline.open ||= remainder.open;
}
