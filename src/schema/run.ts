// The validator's loop. Its frames are on the heap, so it takes the same JavaScript stack at any depth.
// Every nested call takes some 15 of the stack's 384 slots, so keywords keep their own calls shallow too.
import { baseSteps, maxFrames, stepsEarnedBy, tooDeep } from "./bounds";
import type { Key, Rule, Schema } from "./model";
import { type Fault, pathStep, SchemaViolation, violation } from "./violation";

/** The applicators of one subschema at work on one value. */
export interface Frame {
  readonly parent: Frame | undefined;
  readonly rules: readonly Rule[];
  readonly value: unknown;
  /** The value's place in the parent's value; undefined if it is that same value. */
  readonly key: Key | undefined;
  /** Where this frame's entries in `Run.evaluated` begin. */
  readonly mark: number;
  /** The current rule. */
  at: number;
  /** The current rule's own state, which starts as 0 and undefined. */
  step: number;
  memo: unknown;
}

/** The validation of one value, with its allowance of work. */
export class Run {
  readonly nodes: Schema["nodes"];
  /** The rules that have passed and evaluated members of the values now open, if the schema asks. */
  readonly evaluated: Rule[] | undefined;
  /** Keywords take their work off this directly. The loop looks at it before each subschema. */
  steps = baseSteps;
  private unmeasured: unknown;
  /** What `enter` has asked for. */
  private nextRules: readonly Rule[] | undefined = undefined;
  private nextValue: unknown = undefined;
  private nextKey: Key | undefined = undefined;

  constructor(schema: Schema, value: unknown) {
    this.nodes = schema.nodes;
    this.evaluated = schema.tracksMembers ? [] : undefined;
    this.unmeasured = value;
  }

  /** Call it when `steps` is below 0. Throws unless the size of the value has earned more. */
  renew(): void {
    if (this.unmeasured !== undefined) this.steps += stepsEarnedBy(this.unmeasured);
    this.unmeasured = undefined;
    if (this.steps < 0) throw new SchemaViolation("the value takes too much work to check against its schema");
  }

  /** Has the loop try a subschema next. Returns nothing, so that a keyword's `step` can return the call. */
  enter(node: number, value: unknown, key?: Key): undefined {
    this.nextRules = this.nodes[node];
    this.nextValue = value;
    this.nextKey = key;
  }

  /** Returns, or throws, the first rule of a subschema that a value breaks. Not for use within a keyword. */
  validate(node: number, value: unknown, throws?: true): Fault | undefined {
    const evaluated = this.evaluated;
    let frame: Frame | undefined;
    let last: Fault | undefined;
    let rule: Rule | undefined;
    let depth = 0;
    this.enter(node, value);
    for (;;) {
      const rules = this.nextRules;
      let key: Key | undefined;
      if (rules) {
        // Assertions come first and need no frame, and most subschemas have nothing else.
        this.nextRules = last = undefined;
        value = this.nextValue;
        key = this.nextKey;
        if (--this.steps < 0) this.renew();
        let at = 0;
        while (!last && (rule = rules[at])?.keyword.test) {
          last = rule.keyword.test(rule.operand, value, this);
          at++;
        }
        if (rule && !last) {
          if (++depth > maxFrames) throw tooDeep();
          this.steps--;
          frame = { parent: frame, rules, value, key, mark: evaluated?.length ?? 0, at, step: 0, memo: undefined };
          continue;
        }
      } else if (frame) {
        rule = frame.rules[frame.at];
        last = rule.keyword.step?.(rule.operand, frame, this, last);
        if (this.nextRules) continue;
        if (evaluated && rule.keyword.select) evaluated.push(rule);
        if (!last && ++frame.at < frame.rules.length) {
          frame.step = 0;
          frame.memo = undefined;
          continue;
        }
        key = frame.key;
        if (evaluated && (last || key !== undefined || !frame.parent)) evaluated.length = frame.mark;
        frame = frame.parent;
        depth--;
      } else if (last && throws) throw violation(last);
      else return last;
      if (last && key !== undefined) last.path = pathStep(key) + last.path;
    }
  }
}

/** Whether one of some rules, from an index on, has a subschema for a member. */
export function isSelected(rules: readonly Rule[], from: number, key: Key, run: Run): boolean {
  run.steps -= rules.length - from;
  for (let at = from; at < rules.length; at++) {
    if (rules[at].keyword.select!(rules[at].operand, key, run) !== undefined) return true;
  }
  return false;
}
