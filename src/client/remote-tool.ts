import { deepFreeze } from "../freeze";
import type { OpenJson } from "../json/read";
import { checkValue, compileSchema, readValue } from "../schema/index";
import type { FromSchema, JsonSchema, Schema, ToSchema } from "../schema/index";

/** A tool of another server, made by `remoteTool`. */
export interface RemoteTool<Args = object, Structured = OpenJson> {
  readonly name: string;
  readonly input: Schema | undefined;
  readonly output: Schema | undefined;
  /** Both throw if the value breaks its schema. */
  checkArguments(args: Args): void;
  readOutput(value: OpenJson | undefined): Structured;
}

function checkArguments(this: RemoteTool, args: unknown): void {
  if (this.input) checkValue(this.input, args);
}

function readOutput(this: RemoteTool, value: OpenJson | undefined): unknown {
  if (this.output && value === undefined) throw new Error('it has no "structuredContent"');
  return this.output ? readValue(this.output, value) : value;
}

/**
 * Says what the app expects of another server's tool. Its calls are then typed and checked, their `structuredContent`
 * is a plain object, and their headers need no list. Call it while the app's module loads.
 *
 * @example
 * const add = remoteTool({ name: "add", outputSchema: { type: "object", properties: { sum: { type: "integer" } } } });
 * const { structuredContent } = await client.callTool(add, { a: 1, b: 2 });
 */
export function remoteTool<
  const Input extends JsonSchema | undefined = undefined,
  const Output extends JsonSchema | undefined = undefined,
>(definition: {
  readonly name: string;
  readonly inputSchema?: Input;
  readonly outputSchema?: Output;
}): RemoteTool<
  Input extends undefined ? object : ToSchema<Input>,
  Output extends undefined ? OpenJson : FromSchema<Output>
> {
  const { name, inputSchema, outputSchema } = definition;
  const input = inputSchema ? compileSchema(inputSchema, `remoteTool "${name}": inputSchema`) : undefined;
  const output = outputSchema ? compileSchema(outputSchema, `remoteTool "${name}": outputSchema`) : undefined;
  return deepFreeze({ name, input, output, checkArguments, readOutput }) as never;
}
