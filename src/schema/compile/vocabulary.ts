// Which keywords exist, and what each takes.
import { isSpelledWith } from "../../spelling";
import { deepFreeze } from "../../freeze";
import { isObject } from "../json";

const typeNames = deepFreeze(["null", "boolean", "integer", "number", "string", "array", "object"]);

/** How a keyword holds subschemas: one, an array of them, or an object of them. */
export type Holding = "one" | "list" | "map";

interface Kind {
  readonly keywords: string;
  readonly expected: string;
  readonly holds?: Holding;
  accepts(value: unknown): boolean;
}

const kinds: readonly Kind[] = deepFreeze([
  {
    keywords: "items contains additionalProperties propertyNames unevaluatedItems unevaluatedProperties",
    expected: "a schema",
    holds: "one",
    accepts: isSchema,
  },
  { keywords: "not if then else contentSchema", expected: "a schema", holds: "one", accepts: isSchema },
  {
    keywords: "allOf anyOf oneOf prefixItems",
    expected: "an array of one or more schemas",
    holds: "list",
    accepts: (value) => Array.isArray(value) && value.length > 0,
  },
  {
    keywords: "properties patternProperties dependentSchemas $defs definitions",
    expected: "an object of schemas",
    holds: "map",
    accepts: isObject,
  },
  {
    keywords: "type",
    expected: `one of ${typeNames.join(", ")}, or an array of them without repeats`,
    accepts: (value) => {
      const names: unknown = typeof value === "string" ? [value] : value;
      return isNameList(names) && names.length > 0 && names.every((name) => typeNames.includes(name));
    },
  },
  {
    keywords: "minimum maximum exclusiveMinimum exclusiveMaximum",
    expected: "a finite number",
    accepts: (value) => typeof value === "number",
  },
  { keywords: "multipleOf", expected: "a number above 0", accepts: (value) => typeof value === "number" && value > 0 },
  {
    keywords: "minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties",
    expected: "a whole number, 0 or more",
    accepts: (value) => Number.isInteger(value) && (value as number) >= 0,
  },
  { keywords: "required", expected: "an array of property names without repeats", accepts: isNameList },
  {
    keywords: "dependentRequired",
    expected: "an object of arrays of property names",
    accepts: (value) => isObject(value) && Object.values(value).every(isNameList),
  },
  { keywords: "enum examples enumNames", expected: "an array", accepts: (value) => Array.isArray(value) },
  { keywords: "const default", expected: "a value", accepts: () => true },
  {
    keywords: "uniqueItems deprecated readOnly writeOnly",
    expected: "true or false",
    accepts: (value) => typeof value === "boolean",
  },
  {
    keywords: "pattern format title description contentEncoding contentMediaType $comment $schema $id $ref $dynamicRef",
    expected: "a string",
    accepts: (value) => typeof value === "string",
  },
  { keywords: "$anchor $dynamicAnchor", expected: "a name of letters, digits, -, _ and .", accepts: isAnchor },
]);

const remedies: Readonly<Record<string, string>> = deepFreeze({
  additionalItems: 'use "prefixItems" and "items"',
  dependencies: 'use "dependentRequired" or "dependentSchemas"',
  nullable: 'add "null" to "type"',
  $recursiveRef: 'use "$dynamicRef"',
  $recursiveAnchor: 'use "$dynamicAnchor"',
});

export function isSchema(value: unknown): boolean {
  return typeof value === "boolean" || isObject(value);
}

function isNameList(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((name, at) => typeof name === "string" && value.indexOf(name) === at);
}

function isAnchor(value: unknown): boolean {
  if (typeof value !== "string" || value === "" || "0123456789-.".includes(value[0])) return false;
  return isSpelledWith(value, "-_.");
}

function kindOf(keyword: string): Kind | undefined {
  return keyword.includes(" ") ? undefined : kinds.find((kind) => ` ${kind.keywords} `.includes(` ${keyword} `));
}

export function holdingOf(keyword: string): Holding | undefined {
  return kindOf(keyword)?.holds;
}

/** What is wrong with a keyword or its value, if anything. */
export function keywordMistake(keyword: string, value: unknown): string | undefined {
  if (keyword.startsWith("x-")) return undefined;
  const kind = kindOf(keyword);
  if (!kind) return `"${keyword}" is not a keyword that is enforced; ${remedyFor(keyword)}`;
  if (kind.accepts(value)) return undefined;
  const remedy = keyword === "items" && Array.isArray(value) ? '; for a tuple use "prefixItems"' : "";
  return `"${keyword}" must be ${kind.expected}, not ${abridge(value)}${remedy}`;
}

/** A value as JSON, short enough for a message. */
export function abridge(value: unknown, maxLength = 60): string {
  const characters = Array.from(JSON.stringify(value));
  return characters.slice(0, maxLength).join("") + (characters.length > maxLength ? "..." : "");
}

function remedyFor(keyword: string): string {
  if (Object.hasOwn(remedies, keyword)) return remedies[keyword];
  const known = kinds.flatMap((kind) => kind.keywords.split(" "));
  const near = known.find((name) => isOneSlipApart(name.toLowerCase(), keyword.toLowerCase()));
  return near ? `did you mean "${near}"?` : `to keep it as an annotation, name it "x-${keyword}"`;
}

/** One character changed, added or left out, or two neighbours swapped. */
function isOneSlipApart(meant: string, typed: string): boolean {
  let at = 0;
  while (at < meant.length && meant[at] === typed[at]) at++;
  const left = meant.slice(at);
  const right = typed.slice(at);
  if (left.slice(1) === right.slice(1) || left.slice(1) === right || left === right.slice(1)) return true;
  return left === right[1] + right[0] + right.slice(2);
}
