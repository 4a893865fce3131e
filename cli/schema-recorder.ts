// Takes the place of src/schema/prepare.ts in a bundle for Node. After a dry load it writes the module for XS.
import { compile } from "../src/schema/compile/compile";
import type { JsonSchema, Schema } from "../src/schema/index";
import * as table from "../src/schema/keywords/table";
import { fingerprint, type Plan } from "../src/schema/planned";
import { expandProperty } from "./schema-unicode";

/** What a dry load found: a mistake in a schema, or else the source of a module to stand in src/schema/. */
export type Findings = { mistake: string } | { module: string };

const recorded = new Map<number, Schema>();
let lastMistake: unknown;

export function compileSchema(source: JsonSchema, owner: string): Schema {
  try {
    const schema = compile(source, owner, expandProperty);
    recorded.set(fingerprint(source), schema);
    return schema;
  } catch (error) {
    throw (lastMistake = error);
  }
}

export async function examine(loadApp: () => Promise<unknown>): Promise<Findings> {
  try {
    await loadApp();
    return { module: writeModule("unplanned") };
  } catch (error) {
    if (error instanceof Error && error === lastMistake) return { mistake: error.message };
    // Either XS will report the same error, or the app loads only there and needs the compiler for the rest.
    return { module: writeModule("compile") };
  }
}

/** Source for a value that holds schemas: statements that fill `parts` from the keywords in `table`, and an expression. */
export function writeParts(root: unknown, isLean = false): { statements: string; expression: string } {
  const keywordNames = new Map<unknown, string>(Object.entries(table).map(([name, keyword]) => [keyword, name]));
  // Equal parts are made once, so that all tools share one `type: "string"` in flash.
  const parts = new Map<string, number>();

  // A member that is left out saves its slot, and takes longer to read.
  const isGiven = ([, value]: [string, unknown]): boolean => !isLean || value !== undefined;

  function write(value: unknown): string {
    if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "undefined";
    if (keywordNames.has(value)) return `table.${keywordNames.get(value)}`;
    const text = Array.isArray(value)
      ? `[${value.map(write).join(", ")}]`
      : `{ ${Object.entries(value).filter(isGiven).map(writeMember).join(", ")} }`;
    if (!parts.has(text)) parts.set(text, parts.size);
    return `parts[${parts.get(text)}]`;
  }

  // Only in brackets is "__proto__" a name like any other.
  function writeMember([name, value]: [string, unknown]): string {
    return `${name === "__proto__" ? '["__proto__"]' : JSON.stringify(name)}: ${write(value)}`;
  }

  const expression = write(root);
  return { statements: [...parts].map(([text, at]) => `parts[${at}] = ${text};`).join("\n"), expression };
}

/** A module with the schemas seen so far. It refers only to the keywords that they use, and to `otherwise`. */
function writeModule(otherwise: "unplanned" | "compile"): string {
  const plan: Plan = { fingerprints: [...recorded.keys()], schemas: [...recorded.values()] };
  const { statements, expression } = writeParts(plan);
  return `
    import { deepFreeze } from "../freeze";
    import { ${otherwise} } from "${otherwise === "compile" ? "./compile/compile" : "./planned"}";
    import * as table from "./keywords/table";
    import { plannedSchema } from "./planned";

    function makePlan() {
      const parts = [];
      ${statements}
      return ${expression};
    }
    const plan = deepFreeze(makePlan());

    export function compileSchema(schema, owner) {
      return plannedSchema(plan, schema) ?? ${otherwise}(schema, owner);
    }`;
}
