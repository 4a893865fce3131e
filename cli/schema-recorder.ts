// Takes the place of src/schema/prepare.ts in the dry load of an app, and writes the module that takes it afterwards.
import { compile } from "../src/schema/compile/compile";
import type { JsonSchema, Schema } from "../src/schema/index";
import * as table from "../src/schema/keywords/table";
import { fingerprint, type Plan } from "../src/schema/planned";
import { expandProperty } from "./schema-unicode";

const recorded = new Map<number, Schema>();

export function compileSchema(source: JsonSchema, owner: string): Schema {
  const schema = compile(source, owner, expandProperty);
  recorded.set(fingerprint(source), schema);
  return schema;
}

/** The source of a module in src/schema/ that has the schemas seen so far, and imports only the keywords they use. */
export function writePlan(): string {
  const keywordNames = new Map<unknown, string>(Object.entries(table).map(([name, keyword]) => [keyword, name]));
  // Equal parts are made once, so that all tools share one `type: "string"` in flash.
  const parts = new Map<string, number>();

  function write(value: unknown): string {
    if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "undefined";
    if (keywordNames.has(value)) return `table.${keywordNames.get(value)}`;
    const text = Array.isArray(value)
      ? `[${value.map(write).join(", ")}]`
      : `{ ${Object.entries(value).map(writeMember).join(", ")} }`;
    if (!parts.has(text)) parts.set(text, parts.size);
    return `parts[${parts.get(text)}]`;
  }

  // Only in brackets is "__proto__" a name like any other.
  function writeMember([name, value]: [string, unknown]): string {
    return `${name === "__proto__" ? '["__proto__"]' : JSON.stringify(name)}: ${write(value)}`;
  }

  const plan = write({ fingerprints: [...recorded.keys()], schemas: [...recorded.values()] } satisfies Plan);
  return `
    import { deepFreeze } from "../freeze";
    import * as table from "./keywords/table";
    import { plannedSchema } from "./planned";

    function makePlan() {
      const parts = [];
      ${[...parts].map(([text, at]) => `parts[${at}] = ${text};`).join("\n")}
      return ${plan};
    }
    const plan = deepFreeze(makePlan());

    export function compileSchema(schema, owner) {
      return plannedSchema(plan, schema, owner);
    }`;
}
