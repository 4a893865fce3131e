import type { Entry, Kind } from "../../catalog";
import type { Annotations } from "../../content";
import type { Context } from "../../context";
import { checkDefinition, COMMON_FIELDS, type Described, type Timed } from "../../definition";
import { deepFreeze } from "../../freeze";
import { toJson } from "../../json/writer";
import { checkCacheHints, type CacheHints } from "../../list";
import type { Fields } from "../../message";
import { completable, type Completer } from "../completion";
import { RESOURCE_METHODS } from "./methods";
import type { Readable, ResourceOutput } from "./read";
import { parseTemplate, type Variables } from "./uri-template";

export type { ResourceOutput };

/** `ttlMs` and `cacheScope` are those of a read. */
interface ReadableDefinition extends Described, Timed, CacheHints {
  readonly mimeType?: string;
  readonly annotations?: Annotations;
}

export interface ResourceDefinition extends ReadableDefinition {
  readonly uri: string;
  /** In bytes. */
  readonly size?: number;
  read(context: Context): ResourceOutput | Promise<ResourceOutput>;
}

type NamesOf<Template extends string> = keyof Variables<Template> & string;

export interface ResourceTemplateDefinition<Template extends string> extends ReadableDefinition {
  /** It may hold {name}, one {+name} that takes slashes, {/name}, {.name}, and {?name,name} at its end. */
  readonly uriTemplate: Template;
  readonly complete?: { readonly [Name in NamesOf<Template>]?: Completer<NamesOf<Template>> };
  read(variables: Variables<Template>, context: Context): ResourceOutput | Promise<ResourceOutput>;
}

const RESOURCES: Kind = Object.freeze({ list: "resources", capability: "resources", extension: RESOURCE_METHODS });
const TEMPLATES: Kind = Object.freeze({
  list: "resourceTemplates",
  capability: "resources",
  extension: RESOURCE_METHODS,
});

/**
 * Declares a resource: something that a client can read, and subscribe to.
 *
 * @example resource({ uri: "sensor://air", name: "air", read: () => ({ celsius: sensor.sample() }) });
 */
export function resource(definition: ResourceDefinition): Entry {
  return deepFreeze(readable(RESOURCES, `resource "${definition.name}"`, definition, "uri", "size"));
}

/**
 * Declares a family of resources. `read` returns undefined for one that does not exist.
 *
 * @example resourceTemplate({ uriTemplate: "log://days/{day}", name: "log", read: ({ day }) => logs.get(day) });
 */
export function resourceTemplate<const Template extends string>(
  definition: ResourceTemplateDefinition<Template>,
): Entry {
  const owner = `resourceTemplate "${definition.name}"`;
  const entry = readable(TEMPLATES, owner, definition, "uriTemplate", "complete");
  const template = parseTemplate(definition.uriTemplate, `${owner}: uriTemplate`);
  const completion = completable(owner, [...template.names, ...template.query], definition.complete);
  return deepFreeze({ ...entry, ...completion, template });
}

function readable(
  kind: Kind,
  owner: string,
  definition: ReadableDefinition & Pick<Readable, "read">,
  keyField: string,
  ownField: string,
): Readable {
  const optional = [...COMMON_FIELDS, "mimeType", "annotations", "ttlMs", "cacheScope", ownField];
  checkDefinition(owner, definition, { name: "string", [keyField]: "string", read: "function" }, optional);
  checkCacheHints(definition, owner);
  const { read, timeoutMs, ttlMs, cacheScope, ...listed } = deepFreeze(definition);
  const key = (listed as Fields)[keyField] as string;
  if (key.indexOf(":") < 1) throw new Error(`${owner}: ${keyField} must start with a scheme, as "sensor://air" does`);
  const listing = toJson({ ...listed, complete: undefined });
  return { kind, key, listing, mimeType: listed.mimeType, read, timeoutMs, ttlMs, cacheScope };
}
