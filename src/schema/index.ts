// JSON Schema 2020-12. compile/ prepares a schema while the app loads; everything else runs on the device.
export { compileSchema } from "./prepare";
export { checkValue, readValue } from "./read";
export { SchemaViolation } from "./violation";
export type { FromSchema, ToSchema } from "./infer";
export type { JsonSchema } from "./json-schema";
export type { Schema } from "./model";
