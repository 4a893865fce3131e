// What a value is, and which members it must have.
import { isObject, memberOf } from "../json";
import type { Keyword } from "../model";
import { type Fault, fault } from "../violation";

/** The schema `false`. Its operand is the keyword that holds it. */
export const never: Keyword<string> = {
  test: (keyword) => fault(keyword, "is not allowed"),
};

/** A list that has "number" also has "integer". */
export const type: Keyword<{ names: readonly string[]; text: string }> = {
  test: (operand, value) => (operand.names.includes(typeName(value)) ? undefined : fault("type", operand.text)),
};

function typeName(value: unknown): string {
  // 1e999 parses as Infinity, which JSON cannot write back, so it is no number.
  if (typeof value === "number") return value % 1 === 0 ? "integer" : value % 1 ? "number" : "";
  if (typeof value !== "object") return typeof value;
  return value === null ? "null" : Array.isArray(value) ? "array" : "object";
}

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
