// Runs in a plugin's dry load on Node, with the real `tool` and its like, which find the mistakes.
import { DeclaredCatalog, type Entry } from "../../src/catalog";
import { definePlugin, type PluginDefinition, type PluginGlobal } from "../../src/features/plugin";
import type { Tool } from "../../src/tool";
import { writeParts } from "../schema-recorder";

export interface Examined {
  name: string;
  version: string;
  /** Statements that fill `parts` from the keywords in `table`, and then an expression for the tools' schemas. */
  statements: string;
  schemas: string;
  /** The names that serving it makes into properties, though its code may not have them. */
  names: string[];
  /** About the most that its definitions and entries take of the heap while it loads. */
  entryBytes: number;
}

export type Findings = Examined | { mistake: string };

const SECTIONS = { tools: ["tools"], resources: ["resources", "resourceTemplates"], prompts: ["prompts"] };

/** An entry and its definition, beyond their texts and values. */
const ENTRY_BYTES = 640;
const MEMBER_BYTES = 24;

/** A few lines of code can make many tools, so the size of the code does not tell. */
function entryBytesOf(entries: readonly Entry[], statements: string): number {
  const listings = entries.map(({ listing, legacyListing = "" }) => listing + legacyListing);
  const sizes = listings.map((listing) => Buffer.byteLength(listing));
  const members = `${listings.join("")}${statements}`.replace(/"(\\.|[^"\\])*"/g, "").replace(/[^,[{]/g, "").length;
  // Each text is in its definition and its listing, and a listing is joined from its parts.
  const texts = sizes.reduce((sum, size) => sum + 2 * size, 2 * Math.max(0, ...sizes));
  return entries.length * ENTRY_BYTES + texts + members * MEMBER_BYTES + Buffer.byteLength(statements) / 4;
}

function notYet(): never {
  throw new Error("a grant cannot be used while the plugin loads. Use it in `start` or in a handler.");
}

export async function examine(load: () => Promise<{ default?: PluginDefinition }>): Promise<Findings> {
  const mcpXs: PluginGlobal = { granted: () => new Proxy(notYet, { get: () => notYet }) };
  Object.assign(globalThis, { mcpXs });
  try {
    return summarise((await load()).default);
  } catch (error) {
    return { mistake: (error as Error)?.message ?? String(error) };
  }
}

function summarise(plugin: PluginDefinition | undefined): Examined {
  if (typeof plugin !== "object" || plugin === null || "catalog" in plugin || !Object.keys(plugin).length) {
    throw new Error("its default export must be a plugin. End it with: export default definePlugin({ … });");
  }
  const { name, version } = definePlugin(plugin);
  const entries = Object.entries(SECTIONS).flatMap(([section, lists]) => {
    const listed: readonly Entry[] = plugin[section as keyof typeof SECTIONS] ?? [];
    if (Array.isArray(listed) && listed.every((entry) => lists.includes(entry?.kind?.list))) return listed;
    throw new Error(`definePlugin: ${section} must be a list of what ${section.slice(0, -1)}() returns`);
  });
  // It throws if two have the same name.
  new DeclaredCatalog(entries);
  const tools = (plugin.tools ?? []) as Tool[];
  const { statements, expression } = writeParts(
    tools.map(({ input, output }) => (output ? [input, output] : [input])),
    true,
  );
  const names = entries.flatMap((entry: Entry & Partial<Tool> & { argumentNames?: string[] }) =>
    [entry.input?.names, entry.output?.names, entry.argumentNames].flatMap((list) => list ?? []),
  );
  const entryBytes = Math.ceil(entryBytesOf(entries, statements));
  return { name, version, statements, schemas: expression, names: [...new Set(names)], entryBytes };
}
