// What a value is, and which members it must have.
import { isObject, memberOf } from "../json";
import type { Keyword } from "../model";
import { type Fault, fault } from "../violation";

/** The schema `false`. Its operand is the keyword that holds it. */
export const never: Keyword<string> = {
  test: (keyword) => fault(keyword, "is not allowed"),
};

/** The bits that each type name stands for. A number is an integer or a fraction. */
export const typeBits = { null: 1, boolean: 2, integer: 4, number: 4 | 8, string: 16, array: 32, object: 64 };

export const type: Keyword<{ bits: number; text: string }> = {
  test(operand, value) {
    // Literals, as this runs for nearly every value. 1e999 parses as Infinity, which JSON cannot write: it gets none.
    let bit = 0;
    if (typeof value === "number") bit = value % 1 === 0 ? 4 : value % 1 ? 8 : 0;
    else if (typeof value === "string") bit = 16;
    else if (typeof value === "object") bit = value === null ? 1 : Array.isArray(value) ? 32 : 64;
    else if (typeof value === "boolean") bit = 2;
    if (!(operand.bits & bit)) return fault("type", operand.text);
    // Past 2^53 the parser has rounded it, so an id would name another thing. A "number" need not be exact.
    if (bit !== 4 || operand.bits & 8 || Number.isSafeInteger(value)) return undefined;
    return fault("type", "must be an integer of less than 2^53 in size");
  },
};

export const required: Keyword<readonly string[]> = {
  test: (names, value) => (isObject(value) ? firstMissing(value, names, "required", "is required") : undefined),
};

export const dependentRequired: Keyword<{ name: string; names: readonly string[] }> = {
  test: ({ name, names }, value) =>
    isObject(value) && memberOf(value, name) !== undefined
      ? firstMissing(value, names, "dependentRequired", `is required along with "${name}"`)
      : undefined,
};

function firstMissing(object: object, names: readonly string[], keyword: string, text: string): Fault | undefined {
  for (let at = 0; at < names.length; at++) {
    if (memberOf(object, names[at]) === undefined) return fault(keyword, text, names[at]);
  }
  return undefined;
}
