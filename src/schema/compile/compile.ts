// The schema compiler. It runs while an app loads: in XS's linker, or on Node under the mcp-xs command.
import { deepFreeze } from "../../freeze";
import { isContainer } from "../json";
import type { JsonSchema } from "../json-schema";
import type { Automaton } from "../keywords/pattern";
import type { Schema } from "../model";
import { Run } from "../run";
import { shape } from "../shape";
import { declaredNames, defaultOf, needsExactReading } from "./analysis";
import { buildAutomaton } from "./automaton";
import type { PropertyExpander } from "./character-sets";
import { SchemaDocument } from "./document";
import { fieldsOf } from "./fields";
import { edgesOf, SchemaGraph } from "./graph";
import { headersOf } from "./headers";
import { type Patterns, rulesOf } from "./rules";
import { abridge } from "./vocabulary";

/** Without `expandProperty`, a pattern with `\p{…}` is refused. */
export function compile(source: JsonSchema, owner: string, expandProperty?: PropertyExpander): Schema {
  const document = new SchemaDocument(asClientsSeeIt(source, owner), owner);
  const graph = new SchemaGraph(document);
  const patterns = compilePatterns(document, expandProperty);
  const exact = needsExactReading(graph);
  const nodes = graph.vertices.map((vertex) => rulesOf(graph, vertex, patterns, exact));
  const schema = deepFreeze({
    names: declaredNames(graph),
    exact,
    headers: headersOf(document),
    nodes,
    tracksMembers: nodes.some((rules) => rules.some((rule) => rule.keyword.lastResort)),
    fields: exact ? undefined : fieldsOf(graph, nodes, graph.vertices[0]),
  });
  checkDefaults(graph, schema);
  return schema;
}

function asClientsSeeIt(source: JsonSchema, owner: string): unknown {
  try {
    return JSON.parse(JSON.stringify(source) ?? "null");
  } catch (error) {
    throw new Error(`${owner}: a schema must be JSON data; to repeat one within itself use "$ref"`, { cause: error });
  }
}

function compilePatterns(document: SchemaDocument, expandProperty: PropertyExpander | undefined): Patterns {
  const patterns = new Map<string, Automaton>();
  for (const place of document.places.values()) {
    const { pattern, patternProperties = {} } = place.keywords;
    for (const source of [pattern as string | undefined, ...Object.keys(patternProperties as object)]) {
      if (source === undefined || patterns.has(source)) continue;
      try {
        patterns.set(source, buildAutomaton(source, expandProperty));
      } catch (error) {
        throw document.mistake(place, `the pattern ${abridge(source)} ${(error as Error).message}`);
      }
    }
  }
  return patterns;
}

/** A default gets the defaults of its own properties, and in a recursive schema that may never end. */
function checkDefaults(graph: SchemaGraph, schema: Schema): void {
  for (const vertex of graph.vertices) {
    graph.document.children(vertex.place, "properties").forEach((property, at) => {
      const value = defaultOf(graph, property);
      if (!isContainer(value)) return;
      try {
        shape(new Run(schema, value), value, edgesOf(vertex, "properties")[at].index);
      } catch {
        throw graph.document.mistake(property, '"default" takes further defaults without end');
      }
    });
  }
}
