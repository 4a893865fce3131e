import type { Field, Rule, Schema } from "./model";
import { Run } from "./run";
import { shape } from "./shape";

/**
 * Validates a peer's value and returns it as a handler gets it. It may change `value` and reuse its parts.
 * @throws SchemaViolation
 * @example readValue(schema, { percent: 40, toolCallId: "7" }); // { percent: 40 }
 */
export function readValue(schema: Schema, value: unknown): unknown {
  const simple = readFields(schema.fields, value);
  if (simple) return simple;
  const run = new Run(schema, value);
  run.validate(0, value, true);
  return shape(run, value);
}

/**
 * Validates a handler's output, whose objects may be plain or Maps. Undefined members count as absent.
 * @throws SchemaViolation
 * @example checkValue(schema, { sum: 3 });
 */
export function checkValue(schema: Schema, value: unknown): void {
  // As a tail call it gives its stack slots to the validator.
  if (!readFields(schema.fields, value)) return new Run(schema, value).validate(0, value, true) as undefined;
}

/** The short way for the commonest case, a valid simple object. Anything else gives undefined. */
function readFields(field: Field | undefined, value: unknown): object | undefined {
  if (!field || value?.constructor !== Object) return undefined;
  const result: Record<string, unknown> = {};
  do {
    let member = (value as Record<string, unknown>)[field.name];
    if (typeof member !== field.sureType) {
      if (member === undefined) {
        if (field.required) return undefined;
        if ((member = field.fallback) === undefined) continue;
      } else if (field.inner && !field.itemRules) {
        if (!(member = readFields(field.inner, member))) return undefined;
      } else if (!passes(field.rules, member)) {
        return undefined;
      } else if (field.itemRules) {
        // Objects are replaced by their declared members, in a copy, since the long way may yet need the original.
        const items = (field.inner ? (member = (member as unknown[]).slice()) : member) as unknown[];
        for (let at = items.length; at--;) {
          const valid = field.inner
            ? (items[at] = readFields(field.inner, items[at]))
            : passes(field.itemRules, items[at]);
          if (!valid) return undefined;
        }
      }
    }
    result[field.name] = member;
  } while ((field = field.next));
  return result;
}

function passes(rules: readonly Rule[], value: unknown): boolean {
  for (let at = 0, rule = rules[0]; rule; rule = rules[++at]) {
    if (rule.keyword.test?.(rule.operand, value)) return false;
  }
  return true;
}
