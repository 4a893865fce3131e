// Finds a schema among those that the mcp-xs command compiled beforehand. The module that it writes calls this.
import { encodeText } from "../engine";
import type { JsonSchema } from "./json-schema";
import type { Schema } from "./model";

/** Compiled schemas and, at the same indexes, the fingerprints of their sources. */
export interface Plan {
  readonly fingerprints: readonly number[];
  readonly schemas: readonly Schema[];
}

/** A 53-bit hash of a schema's JSON, the same on both engines. It spares the firmware a second copy of the text. */
export function fingerprint(schema: JsonSchema): number {
  const bytes = new Uint8Array(encodeText(JSON.stringify(schema)));
  let low = 0x811c9dc5;
  let high = bytes.length;
  for (let at = 0; at < bytes.length; at++) {
    low = Math.imul(low ^ bytes[at], 0x01000193);
    high = Math.imul(high ^ (high >>> 15) ^ bytes[at], 0x5bd1e995);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

export function plannedSchema(plan: Plan, schema: JsonSchema): Schema | undefined {
  return plan.schemas[plan.fingerprints.indexOf(fingerprint(schema))];
}

export function unplanned(_: JsonSchema, owner: string): never {
  throw new Error(`${owner} was not there when the app was built; make it while the app loads, and the same each time`);
}
