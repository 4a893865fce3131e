import type { Extension } from "./extension";
import { deepFreeze } from "./freeze";

/** Something that a server lists: a tool, a resource, a resource template or a prompt. */
export interface Entry {
  readonly kind: Kind;
  /** The name or URI that a client asks for. */
  readonly key: string;
  /** The JSON of its entry in the list, made at load time so that it stays in flash. */
  readonly listing: string;
  /** The same for revisions before 2026, if it differs. */
  readonly legacyListing?: string;
  readonly timeoutMs?: number;
  /** What it needs beyond its kind's. */
  readonly extension?: Extension;
  /** Entries that are served with it, such as the resource of a tool that reads a sensor. */
  readonly companions?: readonly Entry[];
  /** Throws if it cannot be in one app with the entries that are declared before it. */
  checkAmong?(earlier: readonly Entry[], all: readonly Entry[]): void;
}

export function withCompanions(entry: Entry): Entry[] {
  return [entry, ...(entry?.companions ?? [])];
}

/** A kind of entry. Each entry brings the methods that serve its kind, so an app without one has none of them. */
export interface Kind {
  /** The list's member in a result, such as "tools". */
  readonly list: string;
  /** The capability that it belongs to. */
  readonly capability: string;
  readonly extension: Extension;
}

/** A request, a channel or a listener. */
export interface Asker {
  readonly caller: string | undefined;
}

/** The entries that are served. With an `asker`, it has only those that this caller may see. */
export interface Catalog {
  find(list: string, key: string, asker?: Asker): Entry | undefined;
  entries(list: string, asker?: Asker): Iterable<Entry>;
  /** Set if callers see different entries. */
  readonly views?: Views;
}

export interface Views {
  /** All the entries. */
  whole: Catalog;
  shows(entry: Entry, asker: Asker): boolean;
}

/** The entries that an app declares. */
export class DeclaredCatalog implements Catalog {
  declare private readonly lists: Record<string, { entries: Entry[]; byKey: Map<string, Entry> } | undefined>;

  constructor(entries: readonly Entry[]) {
    const lists: DeclaredCatalog["lists"] = {};
    for (const entry of entries) {
      const list = (lists[entry.kind.list] ??= { entries: [] as Entry[], byKey: new Map() });
      if (list.byKey.has(entry.key)) throw new Error(`Two ${entry.kind.list} are named "${entry.key}". Rename one.`);
      list.entries.push(entry);
      list.byKey.set(entry.key, entry);
    }
    this.lists = deepFreeze(lists);
    Object.freeze(this);
  }

  find(list: string, key: string): Entry | undefined {
    return this.lists[list]?.byKey.get(key);
  }

  entries(list: string): Iterable<Entry> {
    return this.lists[list]?.entries ?? [];
  }
}
