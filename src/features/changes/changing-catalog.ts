import type { Catalog, Entry } from "../../catalog";
import { freezeGenerators } from "../../freeze";

/** The declared entries, which stay in flash, and the few that have been added, replaced or removed since. */
export class ChangingCatalog implements Catalog {
  declare private readonly declared: Catalog;
  /** By list and key. Null stands for a declared entry that was removed. */
  declare private readonly changed: Map<string, Entry | null>;

  constructor(declared: Catalog) {
    this.declared = declared;
    this.changed = new Map();
  }

  find(list: string, key: string): Entry | undefined {
    const entry = this.changed.size ? this.changed.get(`${list} ${key}`) : undefined;
    return entry === undefined ? this.declared.find(list, key) : (entry ?? undefined);
  }

  *entries(list: string): Generator<Entry> {
    for (const { key } of this.declared.entries(list)) {
      const entry = this.find(list, key);
      if (entry !== undefined) yield entry;
    }
    for (const entry of this.changed.values()) {
      if (entry?.kind.list === list && this.declared.find(list, entry.key) === undefined) yield entry;
    }
  }

  /** Puts an entry, or nothing, under a key. Returns whether that is a change. */
  set(list: string, key: string, entry: Entry | undefined): boolean {
    if (this.find(list, key) === entry) return false;
    if (this.declared.find(list, key) === entry) this.changed.delete(`${list} ${key}`);
    else this.changed.set(`${list} ${key}`, entry ?? null);
    return true;
  }
}

freezeGenerators(ChangingCatalog.prototype.entries);
