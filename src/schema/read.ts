import type { Field, Schema } from "./model";
import { passesAssertions, Run } from "./run";
import { shape } from "./shape";
import { violation } from "./violation";

/**
 * Validates a peer's value and returns it as a handler gets it. It may change `value` and reuse its parts.
 * @throws SchemaViolation
 * @example readValue(schema, { percent: 40, toolCallId: "7" }); // { percent: 40 }
 */
export function readValue(schema: Schema, value: unknown): unknown {
  return readFields(schema.fields, value) ?? shape(validate(schema, value), value);
}

/**
 * Validates a handler's output, whose objects may be plain or Maps. Undefined members count as absent.
 * @throws SchemaViolation
 * @example checkValue(schema, { sum: 3 });
 */
export function checkValue(schema: Schema, value: unknown): void {
  if (!readFields(schema.fields, value)) validate(schema, value);
}

function validate(schema: Schema, value: unknown): Run {
  const run = new Run(schema, value);
  const found = run.validate(0, value);
  if (found) throw violation(found);
  return run;
}

/** The short way for the commonest case, a valid object of scalars. Anything else gives undefined. */
function readFields(field: Field | undefined, value: unknown): object | undefined {
  if (!field || value?.constructor !== Object) return undefined;
  const result: Record<string, unknown> = {};
  do {
    let member = (value as Record<string, unknown>)[field.name];
    if (typeof member !== field.sureType) {
      if (member === undefined) {
        if (field.required) return undefined;
        if ((member = field.fallback) === undefined) continue;
      } else if (!passesAssertions(field.rules, member)) return undefined;
    }
    result[field.name] = member;
  } while ((field = field.next));
  return result;
}
