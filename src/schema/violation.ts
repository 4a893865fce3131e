import type { Key } from "./model";

const maxQuotedLength = 32;

/**
 * A value breaks its schema. The message names the argument and the rule.
 * @example error.message; // '"percent" must be at most 100 (maximum)'
 */
export class SchemaViolation extends Error {
  override get name(): string {
    return "SchemaViolation";
  }
}

/** A broken rule. Faults are returned, not thrown, because under `anyOf` and `not` they are routine. */
export interface Fault {
  readonly keyword: string;
  readonly text: string;
  /** Such as `.pins[2]`. It grows at the front as the fault travels to the root. */
  path: string;
  /** Why the nearest alternative failed. Its path continues this one. */
  cause: Fault | undefined;
}

export function fault(keyword: string, text: string, name?: string): Fault {
  return { keyword, text, path: name === undefined ? "" : pathStep(name), cause: undefined };
}

export function pathStep(key: Key): string {
  if (typeof key === "number") return `[${key}]`;
  // Node counts UTF-16 units and XS code points, so the cut is made in an array of characters.
  const characters = Array.from(key.slice(0, 2 * maxQuotedLength + 2));
  return characters.length > maxQuotedLength ? `.${characters.slice(0, maxQuotedLength).join("")}...` : `.${key}`;
}

export function violation(found: Fault): SchemaViolation {
  const nearest = found.cause ? `; for the nearest, ${describe(found.cause, found.path)}` : "";
  return new SchemaViolation(describe(found, "") + nearest);
}

function describe(found: Fault, prefix: string): string {
  const path = prefix + found.path;
  const subject = path ? JSON.stringify(path.startsWith(".") ? path.slice(1) : path) : "the value";
  return `${subject} ${found.text} (${found.keyword})`;
}
