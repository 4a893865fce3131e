// Every keyword implementation. They are bare object literals so that a bundler can drop the unused ones;
// whoever lists them, the compiler or the module that the mcp-xs command writes, also freezes them.
export { constant, enumeration, uniqueItems } from "./equality";
export { allOf, anyOf, conditional, dependentSchemas, not, oneOf } from "./logic";
export {
  additionalProperties,
  contains,
  items,
  mentions,
  patternProperties,
  prefixItems,
  properties,
  propertyNames,
  unevaluatedItems,
  unevaluatedProperties,
} from "./members";
export { exclusiveMaximum, exclusiveMinimum, maximum, minimum, multipleOf } from "./numbers";
export { pattern } from "./pattern";
export { dependentRequired, never, required, type } from "./presence";
export { maxItems, maxLength, maxProperties, minItems, minLength, minProperties } from "./sizes";
