import type { Context } from "./context";
import { checkDefinition, type Timed } from "./definition";
import { describe, invalidParams } from "./errors";
import type { Method } from "./extension";
import { deepFreeze } from "./freeze";
import { fieldNames, isFields, type Fields } from "./message";
import { resultOf, type Request, type Result } from "./request";
import { compileSchema, readValue, type FromSchema, type JsonSchema, type Schema } from "./schema/index";
import type { NoArguments } from "./tool";

export interface MethodDefinition<Params extends JsonSchema> extends Timed {
  /** A name such as "acme/reboot". One that starts with "notifications/" is that of a notification. */
  readonly name: string;
  /** The params, less `_meta`. They are checked before `run` sees them. */
  readonly paramsSchema?: Params;
  /** Returns the result. What it throws becomes a JSON-RPC error; throw an `RpcError` to choose the code. */
  run(params: FromSchema<Params>, context: Context): object | void | Promise<object | void>;
}

interface OwnMethod extends Timed {
  readonly key: string;
  readonly schema: Schema;
  readonly names: readonly string[];
  readonly run: (params: never, context: Context) => unknown;
}

/**
 * Declares a JSON-RPC method for `defineServer`'s `methods`. It replaces a built-in one of the same name.
 *
 * @example method({ name: "acme/uptime", run: () => ({ ms: Time.ticks }) });
 */
export function method<const Params extends JsonSchema = NoArguments>(definition: MethodDefinition<Params>): Method {
  const { name, paramsSchema = { type: "object" }, run, timeoutMs } = definition;
  const owner = `method "${name}"`;
  checkDefinition(owner, definition, { name: "string", run: "function" }, ["paramsSchema", "timeoutMs"]);
  const schema = compileSchema(paramsSchema as JsonSchema, `${owner}: paramsSchema`);
  const own: OwnMethod = Object.freeze({ key: name, schema, names: fieldNames(...schema.names), run, timeoutMs });
  deepFreeze(definition);
  return Object.freeze({ name, handle: (request: Request) => runMethod(own, request) });
}

function runMethod(own: OwnMethod, request: Request): Result | undefined {
  const { schema } = own;
  let params: unknown = schema.exact ? (request.read("params") ?? new Map()) : request.fields(own.names);
  if (params instanceof Map) params.delete("_meta");
  request.begin(own);
  try {
    params = readValue(schema, params);
  } catch (violation) {
    request.rejected = true;
    throw invalidParams(describe(violation));
  }
  const outcome = own.run(params as never, request);
  return resultOf(request, outcome, toResult);
}

function toResult(value: unknown = {}): Fields {
  if (isFields(value) && !(value instanceof Map)) return value;
  throw new TypeError("a method's result must be a plain object");
}
