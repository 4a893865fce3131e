// Gives a valid value the form that a handler gets: declared names only, defaults filled in, Maps where names are open.
// It works from the root down, so a subschema that has to be tried again sees the value as the peer sent it.
import { maxFrames, tooDeep } from "./bounds";
import { isContainer, memberOf, namesOf } from "./json";
import type { Key, Outline, Rule, Trial } from "./model";
import { isSelected, type Run } from "./run";

/** An array or object whose members are being shaped. */
interface Level {
  readonly parent: Level | undefined;
  readonly rules: readonly Rule[];
  readonly source: object;
  readonly target: object;
  /** An object's names, of which the first `declared` become properties. */
  readonly names: readonly string[] | undefined;
  readonly declared: number;
  at: number;
}

export function shape(run: Run, value: unknown, node = 0): unknown {
  if (!isContainer(value)) return value;
  let level = openLevel(undefined, rulesInForce(run, [node], value), value);
  for (let depth = 1; ;) {
    const key = nextKey(level);
    if (key === undefined) {
      if (!level.parent) return level.target;
      value = level.target;
      level = level.parent;
      depth--;
    } else if (isContainer((value = memberOrDefault(level, key)))) {
      if (++depth > maxFrames) throw tooDeep();
      const rules = rulesInForce(run, nodesOfMember(run, level.rules, key, value), value);
      level = openLevel(level, rules, value);
      continue;
    }
    place(level, value);
  }
}

/** The next member that needs work. The scalars of an array need none. */
function nextKey(level: Level): Key | undefined {
  if (level.names) return level.names[level.at];
  const items = level.source as unknown[];
  while (level.at < items.length && typeof items[level.at] !== "object") level.at++;
  return level.at < items.length ? level.at : undefined;
}

function memberOrDefault({ source, rules }: Level, key: Key): unknown {
  let member = memberOf(source, key);
  for (let at = 0; member === undefined && at < rules.length; at++) {
    member = rules[at].keyword.fallback?.(rules[at].operand, key as string);
  }
  return member;
}

/** A peer's arrays and Maps are reused. A default is frozen and plain, so it is copied. */
function openLevel(parent: Level | undefined, rules: readonly Rule[], source: object): Level {
  if (Array.isArray(source)) {
    const target = Object.isFrozen(source) ? source.slice() : source;
    return { parent, rules, source, target, names: undefined, declared: 0, at: 0 };
  }
  const outline: Outline = { declared: [], listed: false, open: false };
  for (let at = 0; at < rules.length; at++) rules[at].keyword.outline?.(rules[at].operand, outline);
  const names = outline.declared;
  const declared = names.length;
  if (outline.listed && !outline.open) return { parent, rules, source, target: {}, names, declared, at: 0 };
  const all = names.concat(namesOf(source).filter((name) => !names.includes(name)));
  return { parent, rules, source, target: source instanceof Map ? source : new Map(), names: all, declared, at: 0 };
}

/** The rules of some subschemas and of those that they bring in for this value, less the mere assertions. */
function rulesInForce(run: Run, nodes: number[], value: object): Rule[] {
  const found: Rule[] = [];
  for (let next = 0; next < nodes.length; next++) {
    if ((run.steps -= 2) < 0) run.renew();
    const rules = run.nodes[nodes[next]];
    for (let at = 0, rule = rules[0]; rule; rule = rules[++at]) {
      if (rule.keyword.select || rule.keyword.outline) found.push(rule);
      const branches = rule.keyword.branches?.(rule.operand, value, run);
      for (let which = 0; branches && which < branches.length; which++) {
        let node: number | Trial | undefined = branches[which];
        if (typeof node === "object") node = run.validate(node.condition, value) ? node.unmet : node.met;
        if (node !== undefined && !nodes.includes(node)) nodes.push(node);
      }
    }
  }
  return found;
}

function nodesOfMember(run: Run, rules: readonly Rule[], key: Key, member: object): number[] {
  const nodes: number[] = [];
  let lastResort: number | undefined;
  for (let at = 0, rule = rules[0]; rule; rule = rules[++at]) {
    const node = rule.keyword.select?.(rule.operand, key, run);
    if (node === undefined || nodes.includes(node) || (rule.except && isSelected(rule.except, 0, key, run))) continue;
    if (rule.keyword.lastResort) lastResort = node;
    else nodes.push(node);
  }
  return nodes.length || lastResort === undefined || run.validate(lastResort, member) ? nodes : [lastResort];
}

/** Stores the current member and moves on. */
function place(level: Level, value: unknown): void {
  const target = level.target as Record<Key, unknown>;
  const at = level.at++;
  if (!level.names) {
    target[at] = value;
    return;
  }
  const name = level.names[at];
  if (value !== undefined && target instanceof Map) Map.prototype.set.call(target, name, value);
  if (at >= level.declared) return;
  if (name in target) {
    // An inherited name such as "size" or "__proto__" cannot be assigned, and must not show through when absent.
    Object.defineProperty(target, name, { value, enumerable: value !== undefined, writable: true, configurable: true });
  } else if (value !== undefined) target[name] = value;
}
