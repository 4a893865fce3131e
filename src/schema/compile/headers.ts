// The `x-mcp-header` annotations. A client drops the whole tool over a bad one, so they are checked here.
import { headerFault } from "../header-rule";
import type { Schema } from "../model";
import { typesOf } from "./analysis";
import type { Place, SchemaDocument } from "./document";
import { abridge } from "./vocabulary";

export function headersOf(document: SchemaDocument): Schema["headers"] {
  const headers: { name: string; path: string[] }[] = [];
  for (const place of document.places.values()) {
    const name = place.keywords["x-mcp-header"];
    if (name === undefined) continue;
    const path = propertyPath(place);
    const fault = headerFault({ name, shown: abridge(name), path, types: typesOf(place) }, headers);
    if (fault) throw document.mistake(place, fault);
    headers.push({ name: name as string, path: path! });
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
