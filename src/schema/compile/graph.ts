// The subschemas that validation can reach, with every reference resolved.
// A `$dynamicRef` depends on the way by which it was reached, so a subschema gets one vertex for each such way
// that makes a difference, and the device needs no code for dynamic scopes.
import { deepFreeze } from "../../freeze";
import { activeKeywords, type Place, type SchemaDocument } from "./document";

/** For each `$dynamicAnchor` name, its outermost definition so far. */
type Scope = ReadonlyMap<string, Place>;

export interface Vertex {
  readonly index: number;
  readonly place: Place;
  readonly scope: Scope;
  /** The subschemas under each keyword, in the author's order. References count as `allOf`. */
  readonly edges: Map<string, Vertex[]>;
}

export const inPlaceKeywords = deepFreeze(["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"]);

export const memberKeywords = deepFreeze([
  ...["properties", "patternProperties", "additionalProperties", "unevaluatedProperties"],
  ...["prefixItems", "items", "contains", "unevaluatedItems"],
]);

const maxVertices = 5000;

export function edgesOf(vertex: Vertex, ...keywords: readonly string[]): Vertex[] {
  return keywords.flatMap((keyword) => vertex.edges.get(keyword) ?? []);
}

export class SchemaGraph {
  /** The root first. */
  readonly vertices: Vertex[] = [];
  /** The same, ordered so that each comes after those that it applies to the same value. */
  readonly innermostFirst: readonly Vertex[];
  /** The subschemas that some reference leads to. */
  readonly referenced = new Set<Place>();
  readonly document: SchemaDocument;
  private readonly byIdentity = new Map<string, Vertex>();
  private readonly dynamicAnchors: readonly Place[];

  constructor(document: SchemaDocument) {
    this.document = document;
    this.dynamicAnchors = [...document.places.values()].filter((place) => place.keywords.$dynamicAnchor);
    // This also finds a bad reference in a definition that nothing uses.
    for (const place of document.places.values()) this.targets(place, new Map());
    this.vertexAt(document.root, new Map());
    for (const vertex of this.vertices) this.connect(vertex);
    this.innermostFirst = this.sort();
  }

  private connect({ place, scope, edges }: Vertex): void {
    for (const keyword of [...inPlaceKeywords, ...memberKeywords, "propertyNames"]) {
      if ((keyword === "then" || keyword === "else") && place.keywords.if === undefined) continue;
      const places = this.document.children(place, keyword);
      if (keyword === "allOf") places.unshift(...this.targets(place, scope));
      const vertices = places.map((child) => this.vertexAt(child, scope));
      if (vertices.length) edges.set(keyword, vertices);
    }
  }

  private targets(place: Place, scope: Scope): Place[] {
    let dynamic = this.document.target(place, "$dynamicRef");
    const anchor = dynamic?.keywords.$dynamicAnchor as string | undefined;
    if (anchor && (place.keywords.$dynamicRef as string).endsWith(`#${anchor}`)) dynamic = scope.get(anchor) ?? dynamic;
    const targets = [this.document.target(place, "$ref"), dynamic].filter((target) => target !== undefined);
    for (const target of targets) this.referenced.add(target);
    return targets;
  }

  private vertexAt(start: Place, outer: Scope): Vertex {
    let place = start;
    let scope = this.extend(outer, place);
    // A subschema that is only a reference gives way to its target, which saves a frame at every level of a value.
    for (let hops = 0; ["$ref", "$dynamicRef"].includes(activeKeywords(place).join()); hops++) {
      if (hops > this.document.places.size) throw this.loop(start);
      place = this.targets(place, scope)[0];
      scope = this.extend(scope, place);
    }
    const identity = JSON.stringify([place.pointer, ...[...scope.values()].map((anchor) => anchor.pointer).sort()]);
    let vertex = this.byIdentity.get(identity);
    if (!vertex) {
      vertex = { index: this.vertices.length, place, scope, edges: new Map() };
      if (vertex.index === maxVertices) throw this.document.mistake(place, `more than ${maxVertices} subschemas`);
      this.vertices.push(vertex);
      this.byIdentity.set(identity, vertex);
    }
    return vertex;
  }

  private extend(outer: Scope, place: Place): Scope {
    const scope = new Map(outer);
    for (const anchor of this.dynamicAnchors) {
      const name = anchor.keywords.$dynamicAnchor as string;
      if (anchor.base === place.base && !scope.has(name)) scope.set(name, anchor);
    }
    return scope;
  }

  private sort(): Vertex[] {
    const done = new Set<Vertex>();
    for (const start of this.vertices) {
      for (const path = [start]; path.length;) {
        const next = edgesOf(path[path.length - 1], ...inPlaceKeywords).find((vertex) => !done.has(vertex));
        if (!next) done.add(path.pop()!);
        else if (path.includes(next)) throw this.loop(next.place);
        else path.push(next);
      }
    }
    return [...done];
  }

  private loop(place: Place): Error {
    return this.document.mistake(place, "references go round in a loop without reaching a property or an item");
  }
}
