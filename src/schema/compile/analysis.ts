// What a schema as a whole says about how its values can be read.
import { isContainer, isObject } from "../json";
import { activeKeywords, type Place } from "./document";
import { edgesOf, inPlaceKeywords, memberKeywords, type SchemaGraph, type Vertex } from "./graph";

export function typesOf(place: Place): string[] | undefined {
  const type = place.keywords.type as string | string[] | undefined;
  return typeof type === "string" ? [type] : type;
}

export function listedNames(place: Place | undefined): string[] {
  return Object.keys(place?.keywords.properties ?? {});
}

/** Names that a subschema speaks of but that neither it nor a schema certain to apply with it lists. */
export function mentionedNames(graph: SchemaGraph, place: Place): string[] {
  const { required = [], dependentRequired = {}, dependentSchemas = {} } = place.keywords;
  const names = new Set([
    ...(required as string[]),
    ...Object.entries(dependentRequired as object).flat(2),
    ...Object.keys(dependentSchemas as object),
    ...listedNames(graph.document.child(place, "if")),
  ]);
  for (let around = place; ; around = around.parent!) {
    for (const name of listedNames(around)) names.delete(name);
    if (!inPlaceKeywords.includes(around.holder) || graph.referenced.has(around)) return [...names];
  }
}

/** A root that says no more than `type: "object"` declares no arguments. */
export function declaresNoArguments(place: Place): boolean {
  const active = activeKeywords(place).filter((keyword) => keyword !== "$id");
  return !place.parent && place.keywords.type === "object" && active.length === 1;
}

/** The default of a property, which may stand behind references. */
export function defaultOf(graph: SchemaGraph, property: Place): unknown {
  let place: Place | undefined = property;
  while (place && place.keywords.default === undefined) place = graph.document.target(place, "$ref");
  return place?.keywords.default;
}

export function declaredNames(graph: SchemaGraph): string[] {
  return [...new Set(graph.vertices.flatMap(({ place }) => [...listedNames(place), ...mentionedNames(graph, place)]))];
}

/** The vertices that hold for certain: by their own keywords, by one of `allOf`, or by every alternative. */
function verticesThat(graph: SchemaGraph, holds: (place: Place) => boolean): Set<Vertex> {
  const found = new Set<Vertex>();
  for (const vertex of graph.innermostFirst) {
    const byAlternatives = ["anyOf", "oneOf"].some((key) => vertex.edges.get(key)?.every((one) => found.has(one)));
    if (holds(vertex.place) || byAlternatives || edgesOf(vertex, "allOf").some((one) => found.has(one))) {
      found.add(vertex);
    }
  }
  return found;
}

function choicesOf(place: Place): unknown[] | undefined {
  return place.keywords.const === undefined ? (place.keywords.enum as unknown[] | undefined) : [place.keywords.const];
}

function rulesOut(place: Place, type: "object" | "array"): boolean {
  if (place.isFalse || typesOf(place)?.includes(type) === false) return true;
  return choicesOf(place)?.some(type === "array" ? Array.isArray : isObject) === false;
}

export function isScalar(place: Place): boolean {
  return rulesOut(place, "object") && rulesOut(place, "array");
}

/** Whether dropping an undeclared name could change a verdict or a value. In doubt it says yes. */
export function needsExactReading(graph: SchemaGraph): boolean {
  const scalars = verticesThat(graph, isScalar);
  const knownObjects = verticesThat(
    graph,
    (place) => rulesOut(place, "object") || "properties" in place.keywords || declaresNoArguments(place),
  );
  const knownArrays = verticesThat(graph, (place) => rulesOut(place, "array") || "items" in place.keywords);
  const members = graph.vertices.flatMap((vertex) => edgesOf(vertex, ...memberKeywords));
  if ([graph.vertices[0], ...members].some((vertex) => !knownObjects.has(vertex) || !knownArrays.has(vertex))) {
    return true;
  }
  if (declaredNames(graph).some(isAwkwardName)) return true;
  return graph.vertices.some((vertex) => {
    const { place } = vertex;
    const { keywords } = place;
    if (Object.keys(keywords).some((key) => key.endsWith("Properties") || key === "propertyNames")) return true;
    if (mentionedNames(graph, place).length) return true;
    if (isContainer(keywords.const) || (keywords.enum as unknown[] | undefined)?.some(isContainer)) return true;
    if (keywords.uniqueItems !== true) return false;
    return !("items" in keywords && edgesOf(vertex, "prefixItems", "items").every((item) => scalars.has(item)));
  });
}

/** A plain object inherits the name, or XS may take it for an index. */
function isAwkwardName(name: string): boolean {
  return name in Object.prototype || name === "" || "0123456789".includes(name[0]);
}
