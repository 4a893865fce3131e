// Holds a device's capabilities for callers that know nothing of them. The commands and the gateway both use it.
import { createHash } from "node:crypto";
import {
  CAPABILITY_KEY,
  CAPABILITY_MISSING,
  CAPABILITY_OF_OLD_BOOT,
  CAPABILITY_OF_OLD_SCHEMA,
  NAMES_KEY,
  REPLAYED_KEY,
} from "../../src/features/access/wire";

type Meta = Record<string, unknown>;

interface WithMeta {
  _meta?: Meta;
}

/** A tool without its capability, and a digest of that, which changes only when the tool does. */
export interface Listed<Tool> {
  tool: Tool;
  digest: string;
}

interface Held {
  capability: string;
  /** Of the listing that it was given for. */
  digest: string;
  staleAt: number;
}

const ATTEMPTS = 3;
const MOST_HELD_PER_TOOL = 32;
/** The rest of a capability's lifetime is left for the way there and back. */
const TRUSTED_SHARE = 0.8;

/** The device no longer lists the tool as the caller saw it. The call has not run. */
export class ToolChanged extends Error {
  readonly code = CAPABILITY_OF_OLD_SCHEMA;

  constructor() {
    super("The tool has changed or gone since it was listed, so this call was not run. List the tools again.");
  }
}

/** A listing or a result without its capability, and that capability. */
function split<Holder extends WithMeta>(holder: Holder): [Holder, string | undefined] {
  const { _meta, ...rest } = holder;
  const { [CAPABILITY_KEY]: capability, ...others } = _meta ?? {};
  if (capability === undefined) return [holder, undefined];
  const bare = Object.keys(others).length > 0 ? { ...rest, _meta: others } : rest;
  return [bare as Holder, typeof capability === "string" ? capability : undefined];
}

function digestOf(tool: object): string {
  return createHash("sha256").update(JSON.stringify(tool)).digest("base64");
}

function codeOf(error: unknown): number {
  return Number((error as { code?: unknown } | undefined)?.code);
}

/**
 * The capabilities of one device, for one caller. With a device that has none, a call passes straight through.
 *
 * @example
 * const [{ tool, digest }] = capabilities.take(await listTools());
 * await capabilities.call(tool.name, digest, (_meta) => callTool({ name: tool.name, _meta }));
 */
export class Capabilities {
  /** By tool. The last is the newest. */
  private readonly held = new Map<string, Held[]>();
  private readonly usableMs: number;
  private readonly canListByName: boolean;
  private areAskedFor: boolean;
  private turn: Promise<unknown> = Promise.resolve();

  /** `extensions` are those that the device advertises. `list` fetches all of `tools/list`, never from a cache. */
  constructor(
    extensions: Meta | undefined,
    private readonly list: (meta: Meta) => Promise<(WithMeta & { name?: unknown })[]>,
  ) {
    const lifetimeMs = (extensions?.["mcp-xs/capabilities"] as Meta | undefined)?.lifetimeMs;
    this.usableMs = typeof lifetimeMs === "number" ? lifetimeMs * TRUSTED_SHARE : Infinity;
    this.canListByName = extensions?.["mcp-xs/compact-tools"] !== undefined;
    this.areAskedFor = lifetimeMs !== undefined;
  }

  /** Takes the capabilities out of a whole list that has just come. */
  take<Tool extends WithMeta & { name?: unknown }>(tools: Tool[]): Listed<Tool>[] {
    const before = new Map(this.held);
    this.held.clear();
    return tools.map((whole) => {
      const [tool, capability] = split(whole);
      const digest = digestOf(tool);
      const name = tool.name as string;
      // The device must remember each chain that is begun, so one that is under way is worth more than a new one.
      const underWay = this.usable(before.get(name), digest);
      if (underWay.length > 0) this.held.set(name, underWay);
      else if (capability !== undefined) this.held.set(name, [this.hold(capability, digest)]);
      return { tool, digest };
    });
  }

  /**
   * Calls a tool by `send`, which is given what to add to `_meta`. `digest` is that of the listing by which the
   * arguments were chosen, if there was one. A refused capability means that nothing ran, so the call is sent again.
   */
  async call<Result extends WithMeta>(
    name: string,
    digest: string | undefined,
    send: (meta: Meta) => Promise<Result>,
  ): Promise<Result> {
    let used = this.areAskedFor ? (this.pop(name, digest) ?? (await this.obtain(name, digest))) : undefined;
    for (let attempt = 1; ; attempt++) {
      try {
        const [result, next] = split(await send({ [CAPABILITY_KEY]: used?.capability }));
        // One in a replayed result has been handed out before.
        if (used && next !== undefined && !result._meta?.[REPLAYED_KEY]) this.push(name, this.hold(next, used.digest));
        return result;
      } catch (error) {
        const code = codeOf(error);
        if (!(code >= CAPABILITY_MISSING && code <= CAPABILITY_OF_OLD_BOOT) || attempt === ATTEMPTS) throw error;
        if (code === CAPABILITY_OF_OLD_BOOT) this.held.clear();
        else this.held.delete(name);
        used = await this.obtain(name, digest);
        // A device without capabilities means something else by that code, and the call may have run.
        if (!used) throw error;
      }
    }
  }

  private hold(capability: string, digest: string): Held {
    this.areAskedFor = true;
    return { capability, digest, staleAt: performance.now() + this.usableMs };
  }

  private usable(held: Held[] = [], digest: string | undefined): Held[] {
    return held.filter((one) => one.digest === (digest ?? one.digest) && one.staleAt > performance.now());
  }

  private push(name: string, held: Held): void {
    this.held.set(name, [...(this.held.get(name) ?? []), held].slice(-MOST_HELD_PER_TOOL));
  }

  private pop(name: string, digest: string | undefined): Held | undefined {
    const held = this.usable(this.held.get(name), digest);
    this.held.set(name, held);
    return held.pop();
  }

  /** One list at a time, which spares a small device, and meanwhile a result may bring what is needed. */
  private obtain(name: string, digest: string | undefined): Promise<Held | undefined> {
    const obtained = this.turn.then(() => this.pop(name, digest) ?? this.fetch(name, digest));
    this.turn = obtained.catch(() => {});
    return obtained;
  }

  private async fetch(name: string, digest: string | undefined): Promise<Held | undefined> {
    const tools = await this.list(this.canListByName ? { [NAMES_KEY]: [name] } : {});
    const [tool, capability] = split(tools.find((one) => one.name === name) ?? {});
    if (digest !== undefined && digestOf(tool) !== digest) throw new ToolChanged();
    if (!this.canListByName) this.take(tools.map((one) => (one.name === name ? tool : one)));
    if (capability !== undefined) return this.hold(capability, digestOf(tool));
    if (tools.some((one) => one.name === name)) this.areAskedFor = false;
    return undefined;
  }
}
