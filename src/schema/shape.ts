// Gives a valid value the form that a handler gets: declared names only, defaults filled in, Maps where names are open.
// It works from the root down, so a subschema that has to be tried again sees the value as the peer sent it.
import { maxFrames, tooDeep } from "./bounds";
import { isContainer, memberOf, namesOf } from "./json";
import type { Key, Outline, Rule } from "./model";
import type { Run } from "./run";

/** An array or object whose members are being shaped. */
interface Level {
  readonly rules: readonly Rule[];
  readonly source: object;
  readonly target: object;
  /** An object's names, of which the first `declared` become properties. */
  readonly names: readonly string[] | undefined;
  readonly declared: number;
  at: number;
}

export function shape(run: Run, root: unknown, node = 0): unknown {
  if (!isContainer(root)) return root;
  const levels = [openLevel(run, [node], root)];
  const result = levels[0].target;
  while (levels.length) {
    const level = levels[levels.length - 1];
    if (level.at === (level.names ?? (level.source as unknown[])).length) {
      levels.pop();
      continue;
    }
    const key = level.names ? level.names[level.at] : level.at;
    let member = memberOf(level.source, key);
    for (let at = 0; member === undefined && at < level.rules.length; at++) {
      member = level.rules[at].keyword.fallback?.(level.rules[at].operand, key as string);
    }
    if (isContainer(member)) {
      if (levels.length === maxFrames) throw tooDeep();
      const inner = openLevel(run, nodesOfMember(run, level.rules, key, member), member);
      levels.push(inner);
      member = inner.target;
    }
    place(level, key, member);
    level.at++;
  }
  return result;
}

/** A peer's arrays and Maps are reused. A default is frozen and plain, so it is copied. */
function openLevel(run: Run, nodes: number[], source: object): Level {
  const rules = rulesInForce(run, nodes, source);
  if (Array.isArray(source)) {
    const target = Object.isFrozen(source) ? source.slice() : source;
    return { rules, source, target, names: undefined, declared: 0, at: 0 };
  }
  const outline: Outline = { declared: [], listed: false, open: false };
  for (let at = 0; at < rules.length; at++) rules[at].keyword.outline?.(rules[at].operand, outline);
  const declared = outline.declared.length;
  if (outline.listed && !outline.open) return { rules, source, target: {}, names: outline.declared, declared, at: 0 };
  const names = outline.declared.concat(namesOf(source).filter((name) => !outline.declared.includes(name)));
  return { rules, source, target: source instanceof Map ? source : new Map(), names, declared, at: 0 };
}

/** The rules of some subschemas and of those that they bring in for this value, less the mere assertions. */
function rulesInForce(run: Run, nodes: number[], value: object): Rule[] {
  const found: Rule[] = [];
  for (let next = 0; next < nodes.length; next++) {
    run.spend(1);
    const rules = run.nodes[nodes[next]];
    for (let at = 0, rule = rules[0]; rule; rule = rules[++at]) {
      if (rule.keyword.select || rule.keyword.outline) found.push(rule);
      const branches = rule.keyword.branches?.(rule.operand, value, run);
      if (branches) addMissing(nodes, branches);
    }
  }
  return found;
}

function nodesOfMember(run: Run, rules: readonly Rule[], key: Key, member: object): number[] {
  const nodes: number[] = [];
  let lastResort: number | undefined;
  for (let at = 0, rule = rules[0]; rule; rule = rules[++at]) {
    const node = rule.keyword.select?.(rule.operand, key, run);
    if (node === undefined || nodes.includes(node)) continue;
    if (rule.keyword.lastResort) lastResort = node;
    else nodes.push(node);
  }
  return nodes.length || lastResort === undefined || run.validate(lastResort, member) ? nodes : [lastResort];
}

function place(level: Level, key: Key, value: unknown): void {
  const target = level.target as Record<Key, unknown>;
  if (value !== undefined && target instanceof Map) Map.prototype.set.call(target, key, value);
  if (level.names && level.at >= level.declared) return;
  if (level.names && key in target) {
    // An inherited name such as "size" or "__proto__" cannot be assigned, and must not show through when absent.
    Object.defineProperty(target, key, { value, enumerable: value !== undefined, writable: true, configurable: true });
  } else if (value !== undefined) target[key] = value;
}

export function addMissing<T>(list: T[], additions: readonly T[]): void {
  for (let at = 0; at < additions.length; at++) {
    if (!list.includes(additions[at])) list.push(additions[at]);
  }
}
