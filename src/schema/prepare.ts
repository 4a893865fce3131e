// The only way to the compiler and to the keyword table. The mcp-xs command replaces this module with the app's
// schemas already compiled, which leaves the compiler and every unused keyword out of the bundle.
import { compile } from "./compile/compile";
import type { JsonSchema } from "./json-schema";
import type { Schema } from "./model";

/**
 * Checks a schema and prepares it as frozen data. Call it while the app's module loads.
 * A mistake throws an Error that starts with `owner`.
 * @example const schema = compileSchema({ type: "object", required: ["pin"] }, 'tool "read": inputSchema');
 */
export function compileSchema(schema: JsonSchema, owner: string): Schema {
  return compile(schema, owner);
}
