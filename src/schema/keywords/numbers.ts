import type { Keyword } from "../model";
import { fault } from "../violation";

export const minimum: Keyword<number> = {
  test: (limit, value) =>
    typeof value === "number" && value < limit ? fault("minimum", `must be at least ${limit}`) : undefined,
};

export const maximum: Keyword<number> = {
  test: (limit, value) =>
    typeof value === "number" && value > limit ? fault("maximum", `must be at most ${limit}`) : undefined,
};

export const exclusiveMinimum: Keyword<number> = {
  test: (limit, value) =>
    typeof value === "number" && value <= limit ? fault("exclusiveMinimum", `must be more than ${limit}`) : undefined,
};

export const exclusiveMaximum: Keyword<number> = {
  test: (limit, value) =>
    typeof value === "number" && value >= limit ? fault("exclusiveMaximum", `must be less than ${limit}`) : undefined,
};

export const multipleOf: Keyword<number> = {
  test: (divisor, value) =>
    typeof value === "number" && !isMultiple(value, divisor)
      ? fault("multipleOf", `must be a multiple of ${divisor}`)
      : undefined,
};

/** Divides the numbers as they are written in decimal, since in binary 0.3 is no multiple of 0.1. */
function isMultiple(value: number, divisor: number): boolean {
  if (Number.isSafeInteger(value) && Number.isSafeInteger(divisor)) return value % divisor === 0;
  if (!Number.isFinite(value)) return false;
  const top = toDecimal(Math.abs(value));
  const bottom = toDecimal(divisor);
  const shift = top.exponent - bottom.exponent;
  // The digits end in no zero, so a finer value cannot be a multiple.
  if (shift < 0) return value === 0;
  // 17 digits have at most 56 factors of 2 or 5, so more zeros than that change nothing.
  return BigInt(top.digits + "0".repeat(Math.min(shift, 56))) % BigInt(bottom.digits) === BigInt(0);
}

/** The shortest digits for which the number is digits × 10^exponent. */
function toDecimal(number: number): { digits: string; exponent: number } {
  const text = number.toExponential();
  const split = text.indexOf("e");
  const digits = text[0] + text.slice(2, split);
  return { digits, exponent: Number(text.slice(split + 1)) - digits.length + 1 };
}
