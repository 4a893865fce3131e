import { invalidParams } from "../../errors";
import { RawJson } from "../../json/writer";
import type { Fields } from "../../message";
import type { Request, Result } from "../../request";

/** A string in the request's `_meta`, if it is there. The key must be among its layer's `metaNames`. */
export function metaText(request: Request, key: string, maxChars: number): string | undefined {
  const params = request.params;
  const value =
    (params ? (params._meta as Fields | undefined)?.[key] : request.peek("params", "_meta", key)) ?? undefined;
  if (value === undefined || (typeof value === "string" && value.length <= maxChars)) return value;
  throw invalidParams(`_meta["${key}"] must be a string of at most ${maxChars} characters`);
}

/** The result with one more member in its `_meta`. */
export function withMeta(request: Request, result: Result, key: string, value: string | boolean): Result {
  // As JSON already, so that the guard leaves it whole.
  const json = JSON.stringify(value);
  if (typeof result !== "string")
    return { ...result, _meta: { ...(result._meta as Fields), [key]: new RawJson(json) } };
  request.moreMeta = `${request.moreMeta ? `${request.moreMeta},` : ""}"${key}":${json}`;
  return result;
}
