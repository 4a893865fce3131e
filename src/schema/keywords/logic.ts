// Keywords that apply subschemas to the value itself.
import { isObject, memberOf } from "../json";
import type { Keyword, Trial } from "../model";
import type { Frame, Run } from "../run";
import { type Fault, fault } from "../violation";
import { type } from "./presence";

/** Also `$ref` and `$dynamicRef`, which the compiler has resolved. */
export const allOf: Keyword<readonly number[]> = {
  step: (nodes, frame, run, last) =>
    last || frame.step === nodes.length ? last : run.enter(nodes[frame.step++], frame.value),
  branches: (nodes) => nodes,
};

export const anyOf: Keyword<readonly number[]> = {
  step(nodes, frame, run, last) {
    remember(frame, last);
    // Later alternatives matter only for the members that they evaluate.
    if (frame.step < nodes.length && (frame.memo !== true || run.evaluated)) {
      return run.enter(nodes[frame.step++], frame.value);
    }
    return frame.memo === true ? undefined : noAlternative("anyOf", frame.memo as Fault);
  },
  branches: matchingBranches,
};

export const oneOf: Keyword<readonly number[]> = {
  step(nodes, frame, run, last) {
    if (frame.memo === true && !last) return fault("oneOf", "must match only one of its alternatives");
    remember(frame, last);
    if (frame.step < nodes.length) return run.enter(nodes[frame.step++], frame.value);
    return frame.memo === true ? undefined : noAlternative("oneOf", frame.memo as Fault);
  },
  branches: matchingBranches,
};

export const not: Keyword<number> = {
  step(node, frame, run, last) {
    if (frame.step++ === 0) return run.enter(node, frame.value);
    return last ? undefined : fault("not", "matches what its schema rules out");
  },
};

/** `if`, `then` and `else`. */
export const conditional: Keyword<Trial> = {
  step({ condition, met, unmet }, frame, run, last) {
    if (frame.step++ === 0) return run.enter(condition, frame.value);
    if (frame.step > 2) return last;
    const node = last ? unmet : met;
    return node === undefined ? undefined : run.enter(node, frame.value);
  },
  branches: (trial) => [trial],
};

/** One rule for each name. */
export const dependentSchemas: Keyword<{ name: string; node: number }> = {
  step: ({ name, node }, frame, run, last) =>
    frame.step++ === 0 && has(frame.value, name) ? run.enter(node, frame.value) : last,
  branches: ({ name, node }, value) => (has(value, name) ? [node] : []),
};

function has(value: unknown, name: string): boolean {
  return isObject(value) && memberOf(value, name) !== undefined;
}

/** Keeps in `frame.memo` either true, once an alternative has matched, or the fault of the nearest one. */
function remember(frame: Frame, last: Fault | undefined): void {
  if (frame.step === 0 || frame.memo === true) return;
  if (!last) frame.memo = true;
  else if (!frame.memo || nearness(last) > nearness(frame.memo as Fault)) frame.memo = last;
}

/** An alternative of another type, or with another tag, is not the one that the sender meant. */
function nearness(found: Fault): number {
  const isTag = found.keyword === "const" || found.keyword === "enum";
  return found.keyword === "type" && !found.path ? 0 : isTag ? 1 : found.keyword === "required" ? 2 : 3;
}

function noAlternative(keyword: string, nearest: Fault): Fault {
  const found = fault(keyword, "must match one of its alternatives");
  found.cause = nearest.cause ?? nearest;
  if (nearest.cause) nearest.cause.path = nearest.path + nearest.cause.path;
  return found;
}

/** Some alternative is known to match, so the only one of the right type needs no second validation. */
function matchingBranches(nodes: readonly number[], value: object, run: Run): readonly (number | Trial)[] {
  const found: number[] = [];
  run.steps -= nodes.length;
  for (let at = 0; at < nodes.length; at++) {
    const first = run.nodes[nodes[at]][0];
    if (first?.keyword !== type || !first.keyword.test!(first.operand, value)) found.push(nodes[at]);
  }
  return found.length === 1 ? found : found.map((node) => ({ condition: node, met: node, unmet: undefined }));
}
