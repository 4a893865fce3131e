// Each caller's view of the catalog. A hidden entry is not found, so it looks the same as a missing one.
import type { Asker, Catalog, Entry, Views } from "../../catalog";
import { describe, RpcError } from "../../errors";
import type { Request } from "../../request";
import { checkValue } from "../../schema/index";
import { withListedMeta, type Tool } from "../../tool";
import { constraintsOn, reaches, unknownArgument, type Constraint, type Grant } from "./policy";
import { CONSTRAINTS_KEY, OUT_OF_BOUNDS } from "./wire";

export class ViewedCatalog implements Catalog, Views {
  declare whole: Catalog;
  declare readonly grants: ReadonlyMap<string, Grant>;

  constructor(whole: Catalog, grants: ReadonlyMap<string, Grant>) {
    this.whole = whole;
    this.grants = grants;
  }

  get views(): Views {
    return this;
  }

  find(list: string, key: string, asker?: Asker): Entry | undefined {
    const entry = this.whole.find(list, key);
    if (entry === undefined || asker === undefined) return entry;
    return asSeen(this.grants.get(asker.caller!), entry);
  }

  entries(list: string, asker?: Asker): Iterable<Entry> {
    const entries = this.whole.entries(list);
    return asker === undefined ? entries : new Seen(this.grants.get(asker.caller!), entries[Symbol.iterator]());
  }

  shows(entry: Entry, asker: Asker): boolean {
    const grant = this.grants.get(asker.caller!);
    return grant !== undefined && reaches(grant, entry);
  }
}

/** It is no generator, since a list already runs within three, and each takes a kilobyte of the native stack. */
class Seen implements IterableIterator<Entry> {
  declare private readonly grant: Grant | undefined;
  declare private readonly entries: Iterator<Entry>;

  constructor(grant: Grant | undefined, entries: Iterator<Entry>) {
    this.grant = grant;
    this.entries = entries;
  }

  next(): IteratorResult<Entry> {
    for (let step; !(step = this.entries.next()).done;) {
      const value = asSeen(this.grant, step.value);
      if (value !== undefined) return { done: false, value };
    }
    return { done: true, value: undefined };
  }

  [Symbol.iterator](): this {
    return this;
  }
}

interface ConstrainedTool extends Tool {
  readonly free: Tool;
  readonly constraints: readonly Constraint[];
}

function asSeen(grant: Grant | undefined, entry: Entry): Entry | undefined {
  if (grant === undefined || !reaches(grant, entry)) return undefined;
  return grant.constrained?.has(entry.key) && entry.kind.list === "tools" ? constrained(grant, entry as Tool) : entry;
}

function constrained(grant: Grant, free: Tool): Tool | ConstrainedTool | undefined {
  const written = constraintsOn(grant, free);
  if (written.length === 0) return free;
  // The build has not seen a plugin's tool, whose next version may also rename an argument.
  const constraints = written.filter(({ names }) => unknownArgument(free, names) === undefined);
  if (constraints.length === 0) return undefined;
  const schemas = constraints.map(({ json }) => json).join(",");
  const member = `"${CONSTRAINTS_KEY}":${constraints.length === 1 ? schemas : `{"anyOf":[${schemas}]}`}`;
  const listing = withListedMeta(free.listing, member);
  const legacyListing = free.legacyListing && withListedMeta(free.legacyListing, member);
  return { ...free, listing, legacyListing, run: runWithinBounds, free, constraints };
}

/** The arguments are checked as the handler gets them, so a default cannot carry a value past the bounds. */
function runWithinBounds(args: never, context: object): unknown {
  const request = context as Request;
  const { free, constraints } = request.target as ConstrainedTool;
  const fault = faultIn(args, constraints);
  if (fault === undefined) return free.run(args, request);
  request.rejected = true;
  throw new RpcError(OUT_OF_BOUNDS, `Out of this agent's bounds: ${fault}`);
}

function faultIn(args: unknown, constraints: readonly Constraint[]): string | undefined {
  let fault: string | undefined;
  for (let at = constraints.length; at-- > 0;) {
    try {
      return void checkValue(constraints[at].schema, args);
    } catch (violation) {
      fault = describe(violation);
    }
  }
  return fault;
}
