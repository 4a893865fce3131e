// The `x-mcp-header` annotations. A client drops the whole tool over a bad one, so they are checked here.
import type { Schema } from "../model";
import { typesOf } from "./analysis";
import type { Place, SchemaDocument } from "./document";
import { abridge, isSpelledWith } from "./vocabulary";

export function headersOf(document: SchemaDocument): Schema["headers"] {
  const headers: { name: string; path: string[] }[] = [];
  for (const place of document.places.values()) {
    const name = place.keywords["x-mcp-header"];
    if (name === undefined) continue;
    const refuse = (text: string): Error => document.mistake(place, `"x-mcp-header" ${text}`);
    if (typeof name !== "string" || name === "" || !isSpelledWith(name, "!#$%&'*+-.^_`|~")) {
      throw refuse(`must be an HTTP header name, not ${abridge(name)}`);
    }
    const path = propertyPath(place);
    if (!path?.length) throw refuse('must be on a property that is reached from the root by "properties" alone');
    const types = typesOf(place)?.filter((type) => type !== "null");
    if (!types?.length || types.some((type) => !["string", "integer", "boolean"].includes(type))) {
      throw refuse('needs a "type" of string, integer or boolean');
    }
    if (headers.some((header) => header.name.toLowerCase() === name.toLowerCase())) {
      throw refuse(`"${name}" is used twice; header names ignore case`);
    }
    headers.push({ name, path });
  }
  return headers;
}

function propertyPath(property: Place): string[] | undefined {
  const path: string[] = [];
  for (let place = property; place.parent; place = place.parent) {
    if (place.holder !== "properties") return undefined;
    path.unshift(place.key!);
  }
  return path;
}
