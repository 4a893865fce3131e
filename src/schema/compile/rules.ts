// Turns a subschema's keywords into rules: assertions first and `unevaluated…` last, as run.ts expects.
import { deepFreeze } from "../../freeze";
import { isContainer } from "../json";
import type { Automaton } from "../keywords/pattern";
import { typeBits } from "../keywords/presence";
import * as implementations from "../keywords/table";
import type { Keyword, Rule } from "../model";
import { declaresNoArguments, defaultOf, listedNames, mentionedNames, typesOf } from "./analysis";
import type { Place } from "./document";
import { edgesOf, type SchemaGraph, type Vertex } from "./graph";
import { abridge } from "./vocabulary";

// A copy, because the linker warns about a function that refers to a module namespace.
const table = deepFreeze({ ...implementations });
deepFreeze(typeBits);

/** Keywords whose operand is their value. */
const plainAssertions = deepFreeze([
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"],
  ...["minItems", "maxItems", "minProperties", "maxProperties", "required"],
] as const);

/** Automata by the pattern's source. */
export type Patterns = ReadonlyMap<string, Automaton>;

export function rulesOf(graph: SchemaGraph, vertex: Vertex, patterns: Patterns, exact: boolean): Rule[] {
  const { place } = vertex;
  if (place.isFalse) return [rule(table.never, place.holder)];
  const rules = [
    ...assertions(place, patterns),
    ...(place.keywords.uniqueItems ? [rule(table.uniqueItems, exact)] : []),
    ...objectRules(graph, vertex, patterns),
    ...arrayRules(vertex),
    ...logicRules(vertex),
  ];
  for (const { index } of edgesOf(vertex, "unevaluatedItems")) rules.push(rule(table.unevaluatedItems, index));
  for (const rest of edgesOf(vertex, "unevaluatedProperties")) {
    rules.push(rule(table.unevaluatedProperties, { node: rest.index, open: !rest.place.isFalse }));
  }
  return rules;
}

function rule<Operand>(keyword: Keyword<Operand>, operand: NoInfer<Operand>): Rule {
  return { keyword, operand };
}

function nodesOf(vertex: Vertex, keyword: string): number[] {
  return edgesOf(vertex, keyword).map((edge) => edge.index);
}

function assertions(place: Place, patterns: Patterns): Rule[] {
  const { keywords } = place;
  const rules: Rule[] = [];
  const types = typesOf(place);
  if (types) {
    const nouns = types.map((name) => (name === "null" ? name : `${"aio".includes(name[0]) ? "an" : "a"} ${name}`));
    const bits = types.reduce((all, name) => all | typeBits[name as keyof typeof typeBits], 0);
    rules.push(rule(table.type, { bits, text: `must be ${nouns.join(" or ")}` }));
  }
  if (keywords.const !== undefined) {
    rules.push(choices("const", [keywords.const], `must be ${abridge(keywords.const)}`));
  }
  if (keywords.enum) {
    rules.push(choices("enum", keywords.enum as unknown[], `must be one of ${abridge(keywords.enum, 200)}`));
  }
  for (const name of plainAssertions) {
    if (keywords[name] !== undefined) rules.push({ keyword: table[name], operand: keywords[name] });
  }
  for (const [name, names] of Object.entries(keywords.dependentRequired ?? {})) {
    rules.push(rule(table.dependentRequired, { name, names }));
  }
  if (keywords.pattern !== undefined) rules.push(rule(table.pattern, patterns.get(keywords.pattern as string)!));
  return rules;
}

function choices(keyword: "const" | "enum", values: unknown[], text: string): Rule {
  return rule(values.some(isContainer) ? table.constant : table.enumeration, { keyword, values, text });
}

function objectRules(graph: SchemaGraph, vertex: Vertex, patterns: Patterns): Rule[] {
  const { place } = vertex;
  const rules: Rule[] = [];
  if (place.keywords.properties || declaresNoArguments(place)) {
    const found = graph.document.children(place, "properties").map((property) => defaultOf(graph, property));
    const defaults = found.some((value) => value !== undefined) ? found : undefined;
    rules.push(rule(table.properties, { names: listedNames(place), nodes: nodesOf(vertex, "properties"), defaults }));
  }
  const sources = Object.keys(place.keywords.patternProperties ?? {});
  nodesOf(vertex, "patternProperties").forEach((node, at) => {
    rules.push(rule(table.patternProperties, { automaton: patterns.get(sources[at])!, node }));
  });
  for (const rest of edgesOf(vertex, "additionalProperties")) {
    const operand = { node: rest.index, open: !rest.place.isFalse };
    rules.push({ ...rule(table.additionalProperties, operand), except: [...rules] });
  }
  for (const node of nodesOf(vertex, "propertyNames")) rules.push(rule(table.propertyNames, node));
  const mentioned = mentionedNames(graph, place);
  if (mentioned.length) rules.push(rule(table.mentions, mentioned));
  return rules;
}

function arrayRules(vertex: Vertex): Rule[] {
  const { minContains = 1, maxContains } = vertex.place.keywords as Record<string, number | undefined>;
  const prefix = nodesOf(vertex, "prefixItems");
  return [
    ...(prefix.length ? [rule(table.prefixItems, prefix)] : []),
    ...nodesOf(vertex, "items").map((node) => rule(table.items, { node, from: prefix.length })),
    ...nodesOf(vertex, "contains").map((node) => rule(table.contains, { node, min: minContains, max: maxContains })),
  ];
}

function logicRules(vertex: Vertex): Rule[] {
  const lists = (["allOf", "anyOf", "oneOf"] as const).filter((keyword) => vertex.edges.has(keyword));
  const [met, unmet] = ["then", "else"].map((keyword) => nodesOf(vertex, keyword).pop());
  const names = Object.keys(vertex.place.keywords.dependentSchemas ?? {});
  return [
    ...lists.map((keyword) => rule(table[keyword], nodesOf(vertex, keyword))),
    ...nodesOf(vertex, "not").map((node) => rule(table.not, node)),
    ...nodesOf(vertex, "if").map((condition) => rule(table.conditional, { condition, met, unmet })),
    ...nodesOf(vertex, "dependentSchemas").map((node, at) => rule(table.dependentSchemas, { name: names[at], node })),
  ];
}
