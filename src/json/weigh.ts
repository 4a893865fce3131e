import { VALUE_BYTES } from "../limits";
import { isBytes } from "./strings";

const MAX_DEPTH = 24;

/** About how much memory a value holds, counting no further than `most`. Flash cannot be told from RAM. */
export function weigh(value: unknown, most: number): number {
  // One iterator a level, since a list of all that is left to weigh could be as large as the value.
  const open: Iterator<unknown>[] = [[value].values()];
  let bytes = 0;
  while (open.length && bytes < most) {
    const { done, value: item } = open[open.length - 1].next();
    if (done) {
      open.pop();
      continue;
    }
    bytes += VALUE_BYTES;
    if (typeof item === "string") bytes += item.length;
    else if (isBytes(item)) bytes += item.byteLength;
    else if (open.length > MAX_DEPTH) return most;
    else if (item instanceof Map) open.push(Map.prototype.values.call(item));
    else if (typeof item === "object" && item !== null)
      open.push((Array.isArray(item) ? item : Object.values(item)).values());
  }
  return Math.min(bytes, most);
}
