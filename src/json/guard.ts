// What has to be known of a message before `JSON.parse` may see it: too deep or too wide, it would abort the engine.
import { invalidRequest, type RpcError } from "../errors";
import type { Limits } from "../limits";
import { CLOSE_ARRAY, CLOSE_OBJECT, END, JsonCursor, OPEN_ARRAY, OPEN_OBJECT, type Span } from "./cursor";

export const CONTAINER_VALUES = 4;

/** About how many values parsing will make. Throws if the message is past `maxDepth` or `maxValues`. */
export function countValues(span: Span, text: string, limits: Limits): number {
  // Native searches clear most messages. They count brackets within strings too, so they can only overstate.
  const maxDepth = limits.maxDepth;
  let containers = text.split("{", maxDepth + 2).length - 1;
  let values = 0;
  // Only arrays make a message wide, since an object keeps no more than the names that were asked for.
  if (text.includes("[")) {
    containers += text.split("[", maxDepth + 2).length - 1;
    values = text.split(",", limits.maxValues >> 1).length * 2;
  }
  values += containers * (CONTAINER_VALUES + 2);
  return containers <= maxDepth && values < limits.maxValues ? values : countExactly(span, limits);
}

function countExactly(span: Span, limits: Limits): number {
  const cursor = new JsonCursor(span);
  let values = 0;
  let depth = 0;
  for (let token = cursor.next(); token !== END; token = cursor.next()) {
    if (token === OPEN_OBJECT || token === OPEN_ARRAY) {
      values += CONTAINER_VALUES;
      if (++depth > limits.maxDepth) throw invalidRequest(`JSON is nested over ${limits.maxDepth} deep (maxDepth)`);
    } else if (token === CLOSE_OBJECT || token === CLOSE_ARRAY) depth--;
    else values++;
    if (values > limits.maxValues) throw tooWide(limits.maxValues);
  }
  return values;
}

export function tooWide(maxValues: number): RpcError {
  return invalidRequest(`JSON has over ${maxValues} values (maxValues)`, 413);
}
