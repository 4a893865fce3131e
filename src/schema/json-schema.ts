type TypeName = "null" | "boolean" | "integer" | "number" | "string" | "array" | "object";

/** Offers the type names to an editor, yet accepts the `string` that they widen to in a computed schema. */
type LooseTypeName = TypeName | (string & {});

type SchemaMap = { readonly [name: string]: JsonSchema | undefined };

interface SchemaObject {
  readonly type?: LooseTypeName | readonly LooseTypeName[];
  readonly const?: unknown;
  readonly enum?: readonly unknown[];
  readonly default?: unknown;
  readonly title?: string;
  readonly description?: string;

  readonly minimum?: number;
  readonly maximum?: number;
  readonly multipleOf?: number;
  readonly minLength?: number;
  readonly maxLength?: number;
  readonly pattern?: string;
  readonly format?: string;

  readonly prefixItems?: readonly JsonSchema[];
  readonly minItems?: number;
  readonly maxItems?: number;
  readonly uniqueItems?: boolean;

  readonly properties?: SchemaMap;
  readonly patternProperties?: SchemaMap;
  readonly additionalProperties?: JsonSchema;
  readonly required?: readonly string[];

  readonly allOf?: readonly JsonSchema[];
  readonly anyOf?: readonly JsonSchema[];
  readonly oneOf?: readonly JsonSchema[];
  readonly $ref?: string;
  readonly $defs?: SchemaMap;

  /** Every other keyword. `compileSchema` checks them all. */
  readonly [keyword: string]: unknown;
}

/**
 * A JSON Schema 2020-12.
 * @example const percent = { type: "integer", minimum: 0, maximum: 100 } as const satisfies JsonSchema;
 */
export type JsonSchema = boolean | SchemaObject;
