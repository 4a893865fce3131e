// Types from schemas. They mirror what shape.ts gives a handler and what checkValue takes from one.

/**
 * The type that a handler receives for a schema. What cannot be inferred is `unknown`.
 * @example type Pins = FromSchema<{ type: "array"; items: { type: "integer" } }>; // number[]
 */
export type FromSchema<S> = boolean extends S
  ? Record<string, unknown>
  : S extends { type: "object" }
    ? Exclude<keyof S, "type" | Annotation> extends never
      ? Record<never, never>
      : Infer<S, Context<S, "in">>
    : IsComputed<S> extends true
      ? Computed<S, Context<S, "in">>
      : Infer<S, Context<S, "in">>;

/**
 * The type that a handler may return for an output schema. Readonly data is welcome.
 * @example type Pins = ToSchema<{ type: "array"; items: { type: "integer" } }>; // readonly number[]
 */
export type ToSchema<S> = Infer<S, Context<S, "out">>;

type Annotation = "$schema" | "$id" | "$comment" | "$defs" | "title" | "description" | "examples" | `x-${string}`;

/** `refs` has an element for each `$ref` followed so far, which ends the unrolling of a recursive schema. */
interface Context<Root = unknown, Way = "in" | "out", Refs extends unknown[] = []> {
  root: Root;
  way: Way;
  refs: Refs;
}
type AnyContext = Context<unknown, "in" | "out", unknown[]>;

type IsComputed<S> = string extends keyof S | Get<S, "type", never> ? true : false;

/** Arguments are always an object, so a schema whose `type` has widened to `string` still gives their names. */
type Computed<S, C extends AnyContext> = S extends { properties: object } ? ObjectOf<S, C> : Record<string, unknown>;

type Get<S, K extends string, Otherwise> = S extends { [_ in K]: infer V } ? V : Otherwise;
type Flatten<T> = { [K in keyof T]: T[K] } & {};

type Infer<S, C extends AnyContext> = S extends false
  ? never
  : S extends { const: infer V }
    ? Literal<V, C>
    : S extends { enum: readonly (infer V)[] }
      ? Literal<V, C>
      : Typed<S, C> & Referred<S, C> & Either<S, "anyOf", C> & Either<S, "oneOf", C> & All<Get<S, "allOf", []>, C>;

type Literal<V, C extends AnyContext> = V extends readonly unknown[]
  ? { [I in keyof V]: Literal<V[I], C> }
  : V extends object
    ? C["way"] extends "in"
      ? Map<string, unknown>
      : V
    : V;

type Typed<S, C extends AnyContext> = S extends { type: infer T }
  ? Named<T extends readonly (infer Name)[] ? Name : T, S, C>
  : S extends { properties: object }
    ? ObjectOf<S, C>
    : unknown;

interface Scalars {
  null: null;
  boolean: boolean;
  integer: number;
  number: number;
  string: string;
}

type Named<T, S, C extends AnyContext> = T extends keyof Scalars
  ? Scalars[T]
  : T extends "array"
    ? ArrayOf<S, C>
    : T extends "object"
      ? ObjectOf<S, C>
      : unknown;

type Referred<S, C extends AnyContext> = C["refs"]["length"] extends 4
  ? unknown
  : S extends { $ref: `#${infer Pointer}` }
    ? Infer<Follow<C["root"], Pointer>, Context<C["root"], C["way"], [...C["refs"], 0]>>
    : unknown;

type Follow<S, Pointer> = Pointer extends ""
  ? S
  : Pointer extends `/${infer Step}/${infer Rest}`
    ? Follow<Get<S, Step, true>, `/${Rest}`>
    : Pointer extends `/${infer Step}`
      ? Get<S, Step, true>
      : true;

type Either<S, K extends string, C extends AnyContext> =
  Get<S, K, 0> extends readonly (infer Branch)[] ? Infer<Branch, C> : unknown;

type All<List, C extends AnyContext> = List extends readonly [infer First, ...infer Rest]
  ? Infer<First, C> & All<Rest, C>
  : unknown;

type ArrayOf<S, C extends AnyContext> = C["way"] extends "in" ? Items<S, C> : Readonly<Items<S, C>>;

type Items<S, C extends AnyContext> = Tuple<
  Get<S, "prefixItems", []>,
  Get<S, "items", true> extends false ? [] : Infer<Get<S, "items", true>, C>[],
  Get<S, "minItems", 0>,
  C
>;

/** The first `Min` of the prefix items are certain, and the others optional. */
type Tuple<
  Prefix,
  Tail extends unknown[],
  Min,
  C extends AnyContext,
  Done extends unknown[] = [],
> = Prefix extends readonly [infer First, ...infer Rest]
  ? Done["length"] extends Min
    ? [Infer<First, C>?, ...Tuple<Rest, Tail, 0, C>]
    : [Infer<First, C>, ...Tuple<Rest, Tail, Min, C, [...Done, 0]>]
  : Prefix extends readonly []
    ? Tail
    : unknown[];

type ObjectOf<S, C extends AnyContext> =
  IsOpen<S> extends false
    ? Declared<S, C>
    : C["way"] extends "in"
      ? keyof Declared<S, C> extends never
        ? Map<string, AnyMember<S, C>>
        : Map<string, AnyMember<S, C>> & Declared<S, C>
      : ReadonlyMap<string, AnyMember<S, C>> | (Declared<S, C> & Record<string, AnyMember<S, C> | undefined>);

type Others<S> = Get<S, "additionalProperties", Get<S, "unevaluatedProperties", undefined>>;

/** Keywords that list properties, or may bring in a schema that does. */
type Listing = "properties" | "$ref" | "$dynamicRef" | "allOf" | "anyOf" | "oneOf" | "if" | "dependentSchemas";

type IsOpen<S> = S extends { patternProperties: object } | { propertyNames: unknown }
  ? true
  : [Others<S>] extends [false]
    ? false
    : [Others<S>] extends [undefined]
      ? [keyof S & Listing] extends [never]
        ? true
        : false
      : true;

type Values<T> = T[keyof T];
type Properties<S> = Get<S, "properties", Record<never, never>>;

type AnyMember<S, C extends AnyContext> = Infer<
  Others<S> | Values<Properties<S>> | Values<Get<S, "patternProperties", Record<never, never>>>,
  C
>;

type RequiredNames<S> = S extends { required: readonly (infer Name extends string)[] }
  ? string extends Name
    ? never
    : Name
  : never;

type Defaulted<P> = Values<{ [K in keyof P]: P[K] extends { default: unknown } ? K : never }>;

type Present<S, C extends AnyContext> = RequiredNames<S> | (C["way"] extends "in" ? Defaulted<Properties<S>> : never);

type Declared<S, C extends AnyContext, P = Properties<S>> = Flatten<
  { -readonly [K in keyof P as K extends Present<S, C> ? K : never]: Infer<P[K], C> } & {
    -readonly [K in keyof P as K extends Present<S, C> ? never : K]?: Infer<P[K], C>;
  } & { [K in Exclude<RequiredNames<S>, keyof P>]: unknown }
>;
