// The short way through a simple object, which read.ts tries before the general validator.
import { isContainer } from "../json";
import type { Field, Schema } from "../model";
import { defaultOf, isScalar, listedNames } from "./analysis";
import { activeKeywords } from "./document";
import { edgesOf, type SchemaGraph, type Vertex } from "./graph";

/** The short way recurses, so it stops at this many objects within each other. */
const maxDepth = 2;

/** The first property of a subschema, if it is a simple object. The schema must not be exact. */
export function fieldsOf(graph: SchemaGraph, nodes: Schema["nodes"], object: Vertex, depth = 1): Field | undefined {
  const { type, required = [] } = object.place.keywords;
  const isBare = activeKeywords(object.place).every((key) => ["$id", "type", "properties", "required"].includes(key));
  if (type !== "object" || !isBare || depth > maxDepth) return undefined;
  const names = listedNames(object.place);
  let next: Field | undefined;
  for (let at = names.length - 1; at >= 0; at--) {
    const name = names[at];
    const member = edgesOf(object, "properties")[at];
    const rules = nodes[member.index];
    const item = member.place.keywords.type === "array" && member.edges.size === 1 && edgesOf(member, "items")[0];
    const inner = fieldsOf(graph, nodes, item || member, depth + 1);
    const itemRules = item && (inner || isPlainScalar(item)) ? nodes[item.index] : undefined;
    const fallback = defaultOf(graph, graph.document.child(object.place, "properties", name)!);
    if (isContainer(fallback) || !(inner || itemRules || isPlainScalar(member))) return undefined;
    const sureType = ["string", "boolean"].find((sure) => rules.length === 1 && member.place.keywords.type === sure);
    next = { name, sureType, required: (required as string[]).includes(name), rules, inner, itemRules, fallback, next };
  }
  return next;
}

/** A scalar that assertions alone can check. */
function isPlainScalar(vertex: Vertex): boolean {
  return isScalar(vertex.place) && vertex.edges.size === 0;
}
