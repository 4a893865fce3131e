// What each agent may reach, worked out at build time.
import type { Entry } from "../../catalog";
import { checkDefinition } from "../../definition";
import { deepFreeze } from "../../freeze";
import { toJson } from "../../json/writer";
import { compileSchema, type JsonSchema, type Schema } from "../../schema/index";
import type { Outline } from "../../schema/model";
import type { Tool } from "../../tool";

/** A name that ends in "*" stands for all that begin so. What a role does not list, it does not grant. */
export interface Role {
  readonly tools?: readonly string[];
  /** Grants every tool that has `annotations: { readOnlyHint: true }`. */
  readonly readOnlyTools?: boolean;
  /** Resources by `uri`, and templates by `uriTemplate`. */
  readonly resources?: readonly string[];
  readonly prompts?: readonly string[];
  /** Methods beyond MCP's own, such as "metrics/read". */
  readonly methods?: readonly string[];
  /** By tool, a schema that the arguments must meet besides the tool's own. */
  readonly constraints?: Readonly<Record<string, JsonSchema>>;
}

export const SECTIONS = Object.freeze(["tools", "resources", "prompts", "methods"] as const);
export type Section = (typeof SECTIONS)[number];

interface Names {
  readonly exact: ReadonlySet<string>;
  readonly prefixes: readonly string[];
}

/** One role, or all of an agent's together. */
export interface Reach extends Readonly<Record<Section, Names>> {
  readonly readOnlyTools: boolean;
}

export interface Constraint {
  readonly schema: Schema;
  readonly json: string;
  /** The arguments that it bounds. */
  readonly names: readonly string[];
}

interface PreparedRole extends Reach {
  readonly constraints: ReadonlyMap<string, Constraint>;
}

export interface Grant extends Reach {
  readonly roles: readonly PreparedRole[];
  /** The tools that some role constrains, if there are any. */
  readonly constrained: ReadonlySet<string> | undefined;
}

export const OWNER_ROLE: Role = deepFreeze({ tools: ["*"], resources: ["*"], prompts: ["*"], methods: ["*"] });

export function checkRole(name: string, role: Role): void {
  const owner = `role "${name}"`;
  checkDefinition(owner, role, {}, [...SECTIONS, "readOnlyTools", "constraints"]);
  if (typeof (role.readOnlyTools ?? false) !== "boolean") throw new Error(`${owner}: readOnlyTools is true or false`);
  for (const section of SECTIONS) {
    const names = role[section] ?? [];
    if (Array.isArray(names) && names.every((one) => typeof one === "string" && !one.slice(0, -1).includes("*")))
      continue;
    throw new Error(`${owner}: ${section} must be a list of names. A "*" may only end one.`);
  }
}

export function argumentsIn(constraint: unknown): string[] {
  return Object.keys((constraint as { properties?: object }).properties ?? {});
}

/** The first of these names that the tool's handler never gets, so that a constraint on it would bound nothing. */
export function unknownArgument({ input }: Tool, names: readonly string[]): string | undefined {
  for (let at = 0; at < names.length; at++) {
    if (!input.names.includes(names[at])) return takesAnyName(input) ? undefined : names[at];
  }
}

function takesAnyName({ exact, nodes }: Schema): boolean {
  const outline: Outline = { declared: [], listed: false, open: false };
  for (const { keyword, operand } of nodes[0]) keyword.outline?.(operand, outline);
  return exact && (outline.open || !outline.listed);
}

export function grantOf(roles: readonly (readonly [name: string, role: Role])[]): Grant {
  const prepared = roles.map(([name, role]) => {
    const constraints = Object.entries(role.constraints ?? {}).map(([tool, written]) => {
      const schema = compileSchema(written, `role "${name}": the constraints of "${tool}"`);
      return [tool, deepFreeze({ schema, json: toJson(written), names: argumentsIn(written) })] as const;
    });
    return { ...reachOf([role]), constraints: new Map(constraints) };
  });
  const constrained = new Set(prepared.flatMap(({ constraints }) => [...constraints.keys()]));
  return deepFreeze({
    ...reachOf(roles.map(([, role]) => role)),
    constrained: constrained.size ? constrained : undefined,
    roles: prepared,
  });
}

export function reachOf(roles: readonly Role[]): Reach {
  const [tools, resources, prompts, methods] = SECTIONS.map((section) => {
    const names = roles.flatMap((role) => role[section] ?? []);
    const prefixes = names.filter((name) => name.endsWith("*")).map((name) => name.slice(0, -1));
    return { exact: new Set(names), prefixes };
  });
  return { tools, resources, prompts, methods, readOnlyTools: roles.some((role) => role.readOnlyTools) };
}

export function covers(names: Names, name: string): boolean {
  if (names.exact.has(name)) return true;
  const prefixes = names.prefixes;
  for (let at = prefixes.length; at-- > 0;) if (name.startsWith(prefixes[at])) return true;
  return false;
}

export function reaches(reach: Reach, entry: Entry): boolean {
  const section = entry.kind.capability as Section;
  if (reach.readOnlyTools && section === "tools" && (entry as Tool).annotations?.readOnlyHint === true) return true;
  return covers(reach[section], entry.key);
}

/** The constraints of which one must be met, or none if some role grants the tool freely. */
export function constraintsOn(grant: Grant, tool: Entry): Constraint[] {
  const found = grant.roles.filter((role) => reaches(role, tool)).map((role) => role.constraints.get(tool.key));
  return found.includes(undefined) ? [] : (found as Constraint[]);
}
