// Maps to the objects that an app gets. Only MCP's own names become properties, and only with their own types.
import type { OpenJson } from "../json/read";
import { badReply } from "./errors";
import type { JsonMap } from "./json";

/** "any" and "map" are left as they are, since the names within them are the server's. */
type Kind = "string" | "number" | "boolean" | "strings" | "object" | "objects" | "content" | "map" | "any";

// Written as properties, so that the linker has the names and they cost no RAM.
// prettier-ignore
const KINDS: ReadonlyMap<string, Kind> = new Map(Object.entries<Kind>({
  type: "string", text: "string", blob: "string", mimeType: "string", uri: "string", uriTemplate: "string",
  name: "string", title: "string", description: "string", role: "string", message: "string", mode: "string",
  url: "string", version: "string", instructions: "string", level: "string", logger: "string", src: "string",
  theme: "string", lastModified: "string", systemPrompt: "string", elicitationId: "string", resultType: "string",
  cacheScope: "string", taskId: "string", status: "string", statusMessage: "string",
  size: "number", priority: "number", progress: "number", total: "number", maxTokens: "number",
  temperature: "number", ttlMs: "number",
  isError: "boolean", required: "boolean", hasMore: "boolean", readOnlyHint: "boolean", destructiveHint: "boolean",
  idempotentHint: "boolean", openWorldHint: "boolean", toolsListChanged: "boolean", promptsListChanged: "boolean",
  resourcesListChanged: "boolean",
  values: "strings", audience: "strings", sizes: "strings", stopSequences: "strings", resourceSubscriptions: "strings",
  annotations: "object", resource: "object",
  contents: "objects", messages: "objects", arguments: "objects", icons: "objects",
  content: "content",
  _meta: "map", requestedSchema: "map",
  data: "any", structuredContent: "any",
}));

function isKind(value: OpenJson, kind: Kind): boolean {
  if (kind === "any") return true;
  if (value instanceof Map) return kind === "object" || kind === "content" || kind === "map";
  if (!Array.isArray(value)) return typeof value === kind;
  if (kind === "strings") return value.every((item) => typeof item === "string");
  return (kind === "objects" || kind === "content") && value.every((item) => item instanceof Map);
}

/** Uses up `root`. What has an unknown name or the wrong type stays behind, in a Map named `other`. */
export function plain<T>(root: JsonMap): T {
  const top = {};
  const pending: (JsonMap | object)[] = [root, top];
  const later = (source: OpenJson): object => pending[pending.push(source as JsonMap, {}) - 1];
  while (pending.length) {
    const target = pending.pop() as Record<string, unknown>;
    const source = pending.pop() as JsonMap;
    for (const [name, value] of source) {
      const kind = KINDS.get(name);
      if (kind === undefined || !isKind(value, kind)) continue;
      source.delete(name);
      const nested = kind === "object" || kind === "objects" || kind === "content";
      target[name] = !nested ? value : Array.isArray(value) ? value.map(later) : later(value);
    }
    if (source.size > 0) target.other = source;
  }
  return top as T;
}

/** The list under `name`. Throws unless each of its items is an object with a text under `key`. */
export function listIn(result: JsonMap, name: string, key: string): JsonMap[] {
  const list = result.get(name);
  if (Array.isArray(list) && list.every((item) => item instanceof Map && typeof item.get(key) === "string")) {
    return list as JsonMap[];
  }
  throw badReply(`"${name}" must be a list of objects, each with a "${key}"`);
}
