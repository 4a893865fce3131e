import { countCodePoints } from "../../engine";
import { isObject, namesOf } from "../json";
import type { Keyword } from "../model";
import type { Run } from "../run";
import { type Fault, fault } from "../violation";

export const minLength: Keyword<number> = {
  test: (limit, value) =>
    typeof value === "string" && countCodePoints(value) < limit
      ? wrongSize("minLength", limit, "character")
      : undefined,
};

export const maxLength: Keyword<number> = {
  test: (limit, value) =>
    typeof value === "string" && countCodePoints(value) > limit
      ? wrongSize("maxLength", limit, "character")
      : undefined,
};

export const minItems: Keyword<number> = {
  test: (limit, value) =>
    Array.isArray(value) && value.length < limit ? wrongSize("minItems", limit, "item") : undefined,
};

export const maxItems: Keyword<number> = {
  test: (limit, value) =>
    Array.isArray(value) && value.length > limit ? wrongSize("maxItems", limit, "item") : undefined,
};

export const minProperties: Keyword<number> = {
  test: (limit, value, run) =>
    isObject(value) && countMembers(value, run) < limit ? wrongSize("minProperties", limit, "member") : undefined,
};

export const maxProperties: Keyword<number> = {
  test: (limit, value, run) =>
    isObject(value) && countMembers(value, run) > limit ? wrongSize("maxProperties", limit, "member") : undefined,
};

function countMembers(object: object, run: Run | undefined): number {
  const count = namesOf(object).length;
  if (run) run.steps -= count >> 1;
  return count;
}

export function wrongSize(keyword: string, limit: number, unit: string): Fault {
  const side = keyword.startsWith("max") ? "most" : "least";
  return fault(keyword, `must have at ${side} ${limit} ${unit}${limit === 1 ? "" : "s"}`);
}
