// The validator's loop. Its frames are on the heap, so it takes the same JavaScript stack at any depth.
import { baseSteps, maxFrames, stepsEarnedBy, tooDeep } from "./bounds";
import type { Key, Rule, Schema } from "./model";
import { type Fault, pathStep, SchemaViolation } from "./violation";

/** One subschema at work on one value. */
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
  private frame: Frame | undefined = undefined;
  private depth = 0;
  private steps = baseSteps;
  private unmeasured: unknown;

  constructor(schema: Schema, value: unknown) {
    this.nodes = schema.nodes;
    this.evaluated = schema.tracksMembers ? [] : undefined;
    this.unmeasured = value;
  }

  /** Throws once the allowance is used up. */
  spend(steps: number): void {
    if ((this.steps -= steps) >= 0) return;
    if (this.unmeasured !== undefined) this.steps += stepsEarnedBy(this.unmeasured);
    this.unmeasured = undefined;
    if (this.steps < 0) throw new SchemaViolation("the value takes too much work to check against its schema");
  }

  /** Has the loop try a subschema next. Returns nothing, so that a keyword's `step` can return the call. */
  enter(node: number, value: unknown, key?: Key): undefined {
    this.spend(1);
    if (++this.depth > maxFrames) throw tooDeep();
    const mark = this.evaluated ? this.evaluated.length : 0;
    this.frame = { parent: this.frame, rules: this.nodes[node], value, key, mark, at: 0, step: 0, memo: undefined };
  }

  /** The first rule of a subschema that a value breaks. Not for use within a keyword's `step`. */
  validate(node: number, value: unknown): Fault | undefined {
    const evaluated = this.evaluated;
    let last: Fault | undefined;
    this.enter(node, value);
    for (let frame = this.frame; frame; frame = this.frame) {
      const rule = frame.rules[frame.at];
      if (rule) {
        const keyword = rule.keyword;
        last = keyword.step
          ? keyword.step(rule.operand, frame, this, last)
          : keyword.test?.(rule.operand, frame.value, this);
        if (this.frame !== frame) continue;
        if (!last) {
          if (evaluated && keyword.select) evaluated.push(rule);
          frame.at++;
          frame.step = 0;
          frame.memo = undefined;
          continue;
        }
        if (frame.key !== undefined) last.path = pathStep(frame.key) + last.path;
      }
      if (evaluated && (last || frame.key !== undefined || !frame.parent)) evaluated.length = frame.mark;
      this.frame = frame.parent;
      this.depth--;
    }
    return last;
  }
}

/** Whether a value passes the assertions among some rules. It leaves their applicators untried. */
export function passesAssertions(rules: readonly Rule[], value: unknown, run?: Run): boolean {
  for (let at = 0, rule = rules[0]; rule; rule = rules[++at]) {
    if (rule.keyword.test?.(rule.operand, value, run)) return false;
  }
  return true;
}
