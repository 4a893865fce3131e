// A device's lists: fetched page by page, checked, and put under the device's label.
import { createHash } from "node:crypto";
import { isSpecType, ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/server/validators/ajv";
import type { Capabilities } from "../client/capabilities";
import { LIMITS } from "./limits";
import type { Fields, Link } from "./link";
import { publicName, publicUri } from "./names";
import { type ParamHeader, takeParamHeaders } from "./param-headers";

/** Whether each output schema compiles, by its hash. A fleet has few different ones. */
const verdicts = new Map<string, boolean>();

function compiles(schema: object): boolean {
  try {
    new AjvJsonSchemaValidator().getValidator(schema);
    return true;
  } catch {
    return false;
  }
}

/** The official clients compile every output schema of a list, and one that fails fails the list. */
function isUsableTool(tool: unknown): boolean {
  if (!isSpecType.Tool(tool)) return false;
  if (tool.outputSchema === undefined) return true;
  const hash = createHash("sha256").update(JSON.stringify(tool.outputSchema)).digest("hex");
  if (verdicts.size >= LIMITS.names) verdicts.clear();
  if (!verdicts.has(hash)) verdicts.set(hash, compiles(tool.outputSchema));
  return verdicts.get(hash)!;
}

/** By the field that holds the entries in a result. `key` is the field that identifies an entry. */
export const LISTS = {
  tools: { method: "tools/list", capability: "tools", key: "name", isValid: isUsableTool },
  prompts: { method: "prompts/list", capability: "prompts", key: "name", isValid: isSpecType.Prompt },
  resources: { method: "resources/list", capability: "resources", key: "uri", isValid: isSpecType.Resource },
  resourceTemplates: {
    method: "resources/templates/list",
    capability: "resources",
    key: "uriTemplate",
    isValid: isSpecType.ResourceTemplate,
  },
} as const;

export type ListName = keyof typeof LISTS;
export type Capability = (typeof LISTS)[ListName]["capability"];
export const LIST_NAMES = Object.keys(LISTS) as ListName[];
export const CAPABILITIES: readonly Capability[] = ["tools", "prompts", "resources"];

export interface Entry {
  /** As the device lists it, but for a capability. */
  fields: Fields;
  /** Of a tool's listing. */
  digest?: string;
  headers: ParamHeader[];
}

/** Leaves out a malformed entry, for which a client would refuse the list of the whole fleet. */
export async function fetchList(
  link: Link,
  list: ListName,
  warn: (text: string) => void,
  _meta?: Fields,
): Promise<Fields[]> {
  const { method, isValid } = LISTS[list];
  const listed: unknown[] = [];
  let cursor: unknown;
  let size = 0;
  let pages = 0;
  do {
    const page = await link.request(method, { cursor, _meta }).catch((error): Fields => {
      if (error instanceof ProtocolError && error.code === ProtocolErrorCode.MethodNotFound) return { [list]: [] };
      throw error;
    });
    const entries = page[list];
    if (!Array.isArray(entries)) throw new Error(`its reply to ${method} holds no list`);
    size += JSON.stringify(entries).length;
    if (Math.max(++pages, listed.length + entries.length) > LIMITS.listEntries || size > LIMITS.messageBytes) {
      throw new Error(`its ${method} is past ${LIMITS.listEntries} entries or ${LIMITS.messageBytes} bytes`);
    }
    listed.push(...entries);
    cursor = page.nextCursor;
  } while (typeof cursor === "string");
  const valid = listed.filter((entry) => isValid(entry)) as Fields[];
  if (valid.length < listed.length) warn(`malformed entries left out of ${method}: ${listed.length - valid.length}`);
  return valid;
}

/** The entries of a list that has just come. The tools' capabilities go to `capabilities`. */
export function entriesOf(list: ListName, listed: Fields[], capabilities: Capabilities): Entry[] {
  if (list !== "tools") return listed.map((fields) => ({ fields, headers: [] }));
  return capabilities
    .take(listed)
    .map(({ tool, digest }) => ({ fields: tool, digest, headers: takeParamHeaders(tool.inputSchema as Fields) }));
}

/** The entry as clients see it. */
export function publicEntry(label: string, list: ListName, { fields }: Entry): Fields {
  const { key } = LISTS[list];
  const shown: Fields = { ...fields, name: publicName(label, fields.name as string) };
  if (key !== "name") shown[key] = publicUri(label, fields[key] as string);
  // Clients show the title in place of the name, and it would be the same for every device of a kind.
  if (typeof fields.title === "string") shown.title = `${label}: ${fields.title}`;
  return shown;
}
