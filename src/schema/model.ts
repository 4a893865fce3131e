// A compiled schema: frozen data that names the keyword implementations it needs.
import type { Frame, Run } from "./run";
import type { Fault } from "./violation";

/** A schema that `compileSchema` has checked and prepared. */
export interface Schema {
  /** Every declared property name, at any depth. */
  readonly names: readonly string[];
  /** Whether undeclared names matter. If so, `readValue` must get every object whole, as a Map. */
  readonly exact: boolean;
  /** The `x-mcp-header` annotations: the name after `Mcp-Param-`, and the property names that lead to the value. */
  readonly headers: readonly { readonly name: string; readonly path: readonly string[] }[];
  /** The rules of each subschema, the root's first. Rules refer to subschemas by their index here. */
  readonly nodes: readonly (readonly Rule[])[];
  /** Whether some rule asks which members the other rules have evaluated. */
  readonly tracksMembers: boolean;
  /** The first property, if the root is a simple object: of scalars, arrays of scalars and more simple objects. */
  readonly fields: Field | undefined;
}

/** One property of a simple object. They are linked because XS follows a link faster than it indexes an array. */
export interface Field {
  readonly name: string;
  /** A `typeof` that is proof enough, if there is one. */
  readonly sureType: string | undefined;
  readonly rules: readonly Rule[];
  /** The first property of an object, or with `itemRules` of each item. */
  readonly inner: Field | undefined;
  /** The rules of an array's items. */
  readonly itemRules: readonly Rule[] | undefined;
  readonly required: boolean;
  readonly fallback: unknown;
  readonly next: Field | undefined;
}

/** One use of a keyword. */
export interface Rule {
  readonly keyword: Keyword<unknown>;
  readonly operand: unknown;
  /** It leaves alone the members that these rules select. */
  readonly except?: readonly Rule[];
}

/** A property name or an array index. */
export type Key = string | number;

/** What the rules that apply to an object say of the form in which a handler gets it. */
export interface Outline {
  readonly declared: string[];
  /** Some rule lists the object's properties, even if as none. */
  listed: boolean;
  /** Some rule takes undeclared names. */
  open: boolean;
}

/** One subschema or another, according to whether a value meets a third. */
export interface Trial {
  readonly condition: number;
  readonly met: number | undefined;
  readonly unmet: number | undefined;
}

/** A keyword's implementation. Assertions have `test` and applicators `step`; shape.ts uses the rest. */
export interface Keyword<Operand> {
  test?(operand: Operand, value: unknown, run?: Run): Fault | undefined;
  /**
   * Either gives its verdict, or calls `run.enter` and is called again with the subschema's verdict as `last`.
   * In between it keeps its place in `frame.step` and `frame.memo`.
   */
  step?(operand: Operand, frame: Frame, run: Run, last: Fault | undefined): Fault | undefined;
  /** The subschema that it applies to a member, if any. */
  select?(operand: Operand, key: Key, run: Run): number | undefined;
  /** `select` holds only for members that no other rule evaluates. */
  readonly lastResort?: true;
  /** The subschemas that describe the value itself, given that it is valid. */
  branches?(operand: Operand, value: object, run: Run): readonly (number | Trial)[];
  outline?(operand: Operand, outline: Outline): void;
  /** The default of an absent property. */
  fallback?(operand: Operand, name: string): unknown;
}
