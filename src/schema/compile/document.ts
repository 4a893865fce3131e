// A schema as its author wrote it: every subschema found, its keywords checked, and its identifiers indexed.
import { deepFreeze } from "../../freeze";
import { resolveUri, splitFragment } from "./uri";
import { abridge, holdingOf, isSchema, keywordMistake } from "./vocabulary";

/** A subschema and where it stands. */
export interface Place {
  /** Its keywords; none if it is `true` or `false`. */
  readonly keywords: Readonly<Record<string, unknown>>;
  readonly isFalse: boolean;
  /** A JSON Pointer from the root. */
  readonly pointer: string;
  readonly parent: Place | undefined;
  /** The keyword that holds it, and its name or index there. */
  readonly holder: string;
  readonly key: string | undefined;
  /** The URI of its schema resource. */
  readonly base: string;
  readonly isDraft7: boolean;
}

const draft2020 = "https://json-schema.org/draft/2020-12/schema";
const draft7 = "http://json-schema.org/draft-07/schema";
const defaultBase = "schema://local/";

/** Keywords that draft-07 ignores, so that a client would read the schema otherwise than it is enforced. */
const newerThanDraft7 = deepFreeze([
  ...["prefixItems", "minContains", "maxContains", "unevaluatedItems", "unevaluatedProperties"],
  ...["dependentRequired", "dependentSchemas", "$anchor", "$dynamicAnchor", "$dynamicRef"],
]);

const annotations = deepFreeze([
  ...["$schema", "$comment", "$defs", "definitions", "title", "description", "default", "examples", "enumNames"],
  ...["deprecated", "readOnly", "writeOnly", "format", "contentEncoding", "contentMediaType", "contentSchema"],
]);

/** The keywords of a subschema that are more than annotations. */
export function activeKeywords(place: Place): string[] {
  return Object.keys(place.keywords).filter((keyword) => !annotations.includes(keyword) && !keyword.startsWith("x-"));
}

export class SchemaDocument {
  /** By pointer, the root first. */
  readonly places = new Map<string, Place>();
  /** Resources by URI, and anchors by URI#name. */
  private readonly identified = new Map<string, Place>();
  private readonly owner: string;

  constructor(schema: unknown, owner: string) {
    this.owner = owner;
    this.add(schema, undefined, "false", undefined);
    // A Map's iterator also visits what is added on the way.
    for (const place of this.places.values()) {
      this.check(place);
      this.identify(place);
      for (const [keyword, value] of Object.entries(place.keywords)) {
        const holding = holdingOf(keyword);
        if (holding === "one") this.add(value, place, keyword, undefined);
        if (holding !== "list" && holding !== "map") continue;
        for (const [key, item] of Object.entries(value as object)) this.add(item, place, keyword, key);
      }
    }
  }

  get root(): Place {
    return this.places.get("")!;
  }

  mistake(place: { pointer: string }, text: string): Error {
    return new Error(`${this.owner}${place.pointer && ` at ${place.pointer}`}: ${text}`);
  }

  /** The subschema that a keyword holds, if it is there. */
  child(place: Place, keyword: string, key?: string): Place | undefined {
    return this.places.get(pointerTo(place, keyword, key));
  }

  /** Every subschema that a keyword holds. */
  children(place: Place, keyword: string): Place[] {
    const value = place.keywords[keyword];
    if (value === undefined) return [];
    if (holdingOf(keyword) === "one") return [this.child(place, keyword)!];
    return Object.keys(value as object).map((key) => this.child(place, keyword, key)!);
  }

  /** Where a reference leads, before any dynamic scope is considered. */
  target(place: Place, keyword: "$ref" | "$dynamicRef"): Place | undefined {
    const reference = place.keywords[keyword] as string | undefined;
    if (reference === undefined) return undefined;
    const { address, fragment } = splitFragment(reference);
    const uri = resolveUri(place.base, address);
    const resource = this.identified.get(uri);
    const subject = `"${keyword}" ${JSON.stringify(reference)}`;
    if (!resource) throw this.mistake(place, `${subject} needs a remote document; copy that schema into "$defs"`);
    const name = decodeFragment(fragment);
    const isPointer = name === "" || name.startsWith("/");
    const target = isPointer ? this.places.get(resource.pointer + name) : this.identified.get(`${uri}#${name}`);
    if (!target) throw this.mistake(place, `${subject} leads to no schema`);
    return target;
  }

  private add(schema: unknown, parent: Place | undefined, holder: string, key: string | undefined): void {
    const pointer = parent ? pointerTo(parent, holder, key) : "";
    if (!isSchema(schema)) {
      throw this.mistake({ pointer }, `a schema must be an object, true or false, not ${abridge(schema)}`);
    }
    const keywords = (typeof schema === "boolean" ? {} : schema) as Place["keywords"];
    const { $id, $schema } = keywords;
    const base = resolveUri(parent?.base ?? defaultBase, typeof $id === "string" ? splitFragment($id).address : "");
    const isDraft7 = typeof $schema === "string" ? $schema.startsWith(draft7) : (parent?.isDraft7 ?? false);
    this.places.set(pointer, { keywords, isFalse: schema === false, pointer, parent, holder, key, base, isDraft7 });
  }

  private check(place: Place): void {
    const { $schema, $id, $ref } = place.keywords;
    if (typeof $schema === "string" && ![draft2020, `${draft2020}#`, draft7, `${draft7}#`].includes($schema)) {
      throw this.mistake(place, `"$schema" ${JSON.stringify($schema)} is not supported; use ${draft2020}`);
    }
    for (const [keyword, value] of Object.entries(place.keywords)) {
      const mistake = keywordMistake(keyword, value);
      if (mistake) throw this.mistake(place, mistake);
    }
    if ($id !== undefined && splitFragment($id as string).fragment) {
      throw this.mistake(place, '"$id" must have no fragment; use "$anchor"');
    }
    if (!place.isDraft7) return;
    const active = activeKeywords(place).filter((keyword) => keyword !== "$ref");
    const ignored = active.find((keyword) => $ref !== undefined || newerThanDraft7.includes(keyword));
    if (ignored) throw this.mistake(place, `draft-07 ignores "${ignored}" here; remove "$schema" to use 2020-12`);
  }

  private identify(place: Place): void {
    const { $id, $anchor, $dynamicAnchor } = place.keywords;
    const uris = [$anchor, $dynamicAnchor].filter((name) => name).map((name) => `${place.base}#${name}`);
    if ($id !== undefined || !place.parent) uris.push(place.base);
    for (const uri of uris) {
      const other = this.identified.get(uri) ?? place;
      if (other !== place) throw this.mistake(place, `its identifier is also that of ${other.pointer || "the root"}`);
      this.identified.set(uri, place);
    }
  }
}

function pointerTo(parent: Place, keyword: string, key: string | undefined): string {
  const step = key === undefined ? "" : `/${key.split("~").join("~0").split("/").join("~1")}`;
  return `${parent.pointer}/${keyword}${step}`;
}

/** A bad escape stays as it is, and then matches nothing or a name that is spelled so. */
function decodeFragment(fragment: string): string {
  try {
    return decodeURIComponent(fragment);
  } catch {
    return fragment;
  }
}
