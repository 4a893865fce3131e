import type { App } from "../../app";
import type { Entry } from "../../catalog";
import { checkDefinition } from "../../definition";
import { methodNotFound } from "../../errors";
import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import type { Request } from "../../request";
import type { ServeOptions } from "../../serve";
import type { Server } from "../../server";
import { matchesToken, OWNER } from "../../token";
import type { Tool } from "../../tool";
import { MODERN } from "../../versions";
import { requireCallShare } from "./call-share";
import {
  argumentsIn,
  checkRole,
  covers,
  grantOf,
  OWNER_ROLE,
  reaches,
  reachOf,
  SECTIONS,
  unknownArgument,
  type Grant,
  type Role,
} from "./policy";
import { RANK } from "./ranks";
import { ViewedCatalog } from "./views";

export interface RolesOptions {
  /** The role "owner" is built in, and grants everything. */
  readonly roles?: Readonly<Record<string, Role>>;
  /** Each agent's role or roles. Its token is given to `serve`, under its name in `agentTokens`. */
  readonly agents: Readonly<Record<string, string | readonly string[]>>;
}

/** Callers that have no token. */
const TOKENLESS: readonly string[] = Object.freeze(["local", "broker", "anonymous"]);
const NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_";
/** A session's id is longer, which tells the two apart. */
const MAX_NAME_CHARS = 24;

/** Every agent may send these. What they reach is filtered entry by entry. */
const MCP_METHODS: ReadonlySet<string> = new Set([
  ...["tools/call", "tools/list", "prompts/get", "prompts/list", "completion/complete", "logging/setLevel"],
  ...["resources/read", "resources/list", "resources/templates/list", "resources/subscribe", "resources/unsubscribe"],
  ...["initialize", "ping", "server/discover", "subscriptions/listen", "tasks/get", "tasks/update", "tasks/cancel"],
  ...["notifications/cancelled", "notifications/initialized"],
]);

/**
 * Gives each agent its own token and roles. It sees and reaches only what they grant.
 *
 * @example roles({ roles: { viewer: { readOnlyTools: true } }, agents: { dashboard: "viewer" } })
 */
export function roles(options: RolesOptions): Extension {
  checkDefinition("roles", options, { agents: "object" }, ["roles"]);
  const declared: Readonly<Record<string, Role>> = deepFreeze(options).roles ?? Object.freeze({});
  if (Object.hasOwn(declared, OWNER)) throw new Error('roles: the role "owner" is built in. Choose another name.');
  for (const [name, role] of Object.entries(declared)) checkRole(name, role);
  const known = new Map([...Object.entries(declared), [OWNER, OWNER_ROLE]]);
  const everything = grantOf([[OWNER, OWNER_ROLE]]);
  const grants = new Map([OWNER, "local"].map((caller) => [caller, everything]));
  for (const [agent, names] of Object.entries(options.agents)) {
    checkAgentName(agent);
    const own = [names].flat().map((name) => {
      if (known.has(name)) return [name, known.get(name)!] as const;
      throw new Error(`roles: agent "${agent}" has the role "${name}". The roles are ${[...known.keys()].join(", ")}.`);
    });
    grants.set(agent, grantOf(own));
  }
  // With no token on loopback, whoever calls is the developer.
  const localGrants = new Map([["anonymous", everything], ["broker", everything], ...grants]);
  return deepFreeze({
    rank: RANK.roles,
    heapBytes: () => 256,
    agents: Object.keys(options.agents).filter((agent) => !TOKENLESS.includes(agent)),
    check: (app, entries) => checkAgainst(app, entries, declared),
    prepare: (server, given) => prepare(server, given, isLocal(server) ? localGrants : grants),
    inspect,
    admit: requireCallShare,
  });
}

function isLocal({ localOnly, transports }: Server): boolean {
  // A broker that is trusted may be anywhere.
  return localOnly === true && !transports.some((transport) => transport.trusted);
}

function checkAgentName(name: string): void {
  if (name === OWNER) throw new Error('roles: "owner" is whoever has the device\'s own token, and has every right');
  if (name !== "" && name.length <= MAX_NAME_CHARS && [...name].every((one) => NAME_CHARACTERS.includes(one))) return;
  throw new Error(`roles: agent "${name}" needs a name of up to ${MAX_NAME_CHARS} small letters, digits and "_"`);
}

/** A slip in a name would grant nothing, or bound nothing, without a word. */
function checkAgainst(app: App, entries: readonly Entry[], declared: Readonly<Record<string, Role>>): void {
  if (app.extensions.filter((extension) => extension.inspect === inspect).length > 1)
    throw new Error("roles: an app can have only one policy");
  const methods = [app.modern, app.legacy, app.notifications].flatMap((registry) => [...registry.keys()]);
  const isOpen = app.extensions.some(({ addsEntries }) => addsEntries);
  for (const [name, role] of Object.entries(declared)) {
    for (const section of SECTIONS) {
      for (const pattern of role[section] ?? []) {
        const reach = reachOf([{ [section]: [pattern] }]);
        // It may be meant for entries that are made while serving.
        if (pattern === "*" || (app.Changes && pattern.endsWith("*")) || (isOpen && section !== "methods")) continue;
        if (entries.some((entry) => reaches(reach, entry))) continue;
        if (methods.some((method) => covers(reach.methods, method))) continue;
        throw new Error(`role "${name}": "${pattern}" is none of the app's ${section}`);
      }
    }
    for (const [key, schema] of Object.entries(role.constraints ?? {})) {
      const tool = entries.find((entry) => entry.kind.list === "tools" && entry.key === key);
      // A plugin's tool cannot be looked at. With its whole name in the role too, a slip grants nothing.
      if (isOpen && !tool && role.tools?.includes(key)) continue;
      checkConstraint(`role "${name}"`, role, key, schema, tool as Tool | undefined);
    }
  }
}

function checkConstraint(owner: string, role: Role, key: string, schema: unknown, tool: Tool | undefined): void {
  if (!tool || !reaches(reachOf([role]), tool))
    throw new Error(`${owner}: "${key}" has constraints, but is not one of the role's tools`);
  const argument = unknownArgument(tool, argumentsIn(schema));
  if (argument !== undefined) throw new Error(`${owner}: "${key}" has no argument "${argument}" to constrain`);
}

function prepare(server: Server, { token, agentTokens }: ServeOptions, grants: ReadonlyMap<string, Grant>): void {
  server.catalog = new ViewedCatalog(server.catalog, grants);
  if (token && agentTokens) server.agents = new Agents(token, agentTokens);
}

function inspect(request: Request): void {
  const method = request.method;
  if (method === "tools/call" || MCP_METHODS.has(method)) return;
  const grant = (request.server.catalog as ViewedCatalog).grants.get(request.caller);
  if (grant === undefined || !covers(grant.methods, method))
    throw methodNotFound(method, request.protocolVersion === MODERN);
}

class Agents {
  /** Each token is followed by its caller. */
  declare private readonly table: string[];
  /** Where the last that matched stands. Each comparison takes constant time, so the likeliest goes first. */
  declare private last: number;

  constructor(token: string, agentTokens: Readonly<Record<string, string>>) {
    this.table = [token, OWNER, ...Object.entries(agentTokens).flatMap(([agent, own]) => [own, agent])];
    this.last = 0;
  }

  callerOf(presented: string): string | undefined {
    const { table, last } = this;
    let at = last;
    do {
      if (matchesToken(presented, table[at])) return table[(this.last = at) + 1];
    } while ((at = (at + 2) % table.length) !== last);
  }
}
