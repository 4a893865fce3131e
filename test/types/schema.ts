// Checked by `npm run typecheck`; nothing here runs.
import type { FromSchema, JsonSchema, ToSchema } from "../../src/schema/index";

type Same<A, B> = 0 extends 1 & A ? false : [A] extends [B] ? ([B] extends [A] ? true : false) : false;
type Expected<Actual> = <Wanted>(...mismatch: Same<Actual, Wanted> extends true ? [] : [actual: Actual]) => void;

declare function input<const S extends JsonSchema>(schema: S): Expected<FromSchema<S>>;
declare function output<const S extends JsonSchema>(schema: S): (value: ToSchema<S>) => void;

// @ts-expect-error The check itself can fail.
input({ type: "string" })<number>();

input({
  type: "object",
  properties: {
    pin: { type: "integer", minimum: 0 },
    label: { type: "string" },
    pullUp: { type: "boolean", default: false },
  },
  required: ["pin"],
})<{ pin: number; label?: string; pullUp: boolean }>();

input({ enum: ["low", "high", 3, null] })<"low" | "high" | 3 | null>();
input({ type: "string", const: "on" })<"on">();
input({ type: ["string", "null"] })<string | null>();
input({ type: "array", items: { type: "number" } })<number[]>();
input({ type: "array" })<unknown[]>();

const pair = [{ type: "string" }, { type: "integer" }] as const;
input({ type: "array", prefixItems: pair, items: false, minItems: 2 })<[string, number]>();
input({ type: "array", prefixItems: pair, items: false, minItems: 1 })<[string, number?]>();
input({ type: "array", prefixItems: pair, items: { type: "null" }, minItems: 2 })<[string, number, ...null[]]>();

input({
  type: "object",
  properties: { at: { type: "object", properties: { x: { type: "number" } }, required: ["x"] } },
  required: ["at", "extra"],
})<{ at: { x: number }; extra: unknown }>();

input({ anyOf: [{ type: "string" }, { type: "array", items: { type: "string" } }] })<string | string[]>();
input({
  type: "object",
  oneOf: [
    { properties: { kind: { const: "pin" }, pin: { type: "integer" } }, required: ["kind", "pin"] },
    { properties: { kind: { const: "off" } }, required: ["kind"] },
  ],
})<{ kind: "pin"; pin: number } | { kind: "off" }>();
input({
  allOf: [
    { type: "object", properties: { a: { type: "string" } }, required: ["a"] },
    { type: "object", properties: { b: { type: "null" } } },
  ],
})<{ a: string; b?: null }>();
input({
  type: "object",
  properties: { to: { $ref: "#/$defs/point" } },
  required: ["to"],
  $defs: { point: { type: "array", items: { type: "number" } } },
})<{ to: number[] }>();

// Objects that take undeclared names are Maps.
input({ type: "object", additionalProperties: { type: "number" } })<Map<string, number>>();
input({ type: "object", patternProperties: { "^a": { type: "number" } } })<Map<string, unknown>>();
input({ type: "object", properties: { tags: { type: "object" } } })<{ tags?: Map<string, unknown> }>();
input({
  type: "object",
  properties: { name: { type: "string" } },
  required: ["name"],
  additionalProperties: { type: "number" },
})<Map<string, string | number> & { name: string }>();
input({ type: "object", properties: { a: { type: "null" } }, additionalProperties: false })<{ a?: null }>();

declare function argumentsOf<const S extends JsonSchema>(schema: S): FromSchema<S>;

// @ts-expect-error A bare root declares no arguments, so it is no Map.
argumentsOf({ type: "object", description: "none" }).get("a");

const tree = argumentsOf({ type: "object", properties: { left: { $ref: "#" }, leaf: { type: "string" } } });
tree.left?.left?.leaf satisfies string | undefined;

// Computed schemas give what can be known.
declare const anySchema: JsonSchema;
declare const properties: Record<string, JsonSchema>;
declare const names: string[];
const widened = { type: "object", properties: { pin: { type: "integer" } }, required: ["pin"] };
input(anySchema)<Record<string, unknown>>();
input(widened)<{ pin?: unknown }>();
input({ type: "object", properties, required: names })<Record<string, unknown>>();
input({ type: "object", properties: { led: { type: "string", enum: names } }, required: ["led"] })<{ led: string }>();

const reading = output({
  type: "object",
  properties: { values: { type: "array", items: { type: "number" } }, unit: { enum: ["C", "F"], default: "C" } },
  required: ["values"],
});
reading({ values: [1, 2] } as const);
reading({ values: [], unit: undefined });
// @ts-expect-error A required member is missing.
reading({ unit: "C" });
// @ts-expect-error Not one of the choices.
reading({ values: [], unit: "K" });

const levels = output({ type: "object", additionalProperties: { type: "integer" } });
levels({ a: 1 });
levels(new Map([["a", 1]]));
// @ts-expect-error A member of the wrong type.
levels({ a: "1" });

output({ type: "object" })({ anything: [true] });
output(anySchema)({ anything: [true] });
