import { VALUE_BYTES } from "../limits";
import { isBytes } from "./strings";

/** About how much memory a value holds, counting no further than `most`. Flash cannot be told from RAM. */
export function weigh(value: unknown, most: number): number {
  const pending: unknown[] = [value];
  let bytes = 0;
  while (pending.length && bytes < most) {
    const item = pending.pop();
    if (typeof item === "string") bytes += item.length;
    else if (isBytes(item)) bytes += item.byteLength;
    else if (typeof item === "object" && item !== null) {
      for (const member of item instanceof Map ? Map.prototype.values.call(item) : Array.isArray(item) ? item : Object.values(item)) {
        bytes += VALUE_BYTES;
        if (bytes >= most) break;
        if (typeof member === "string" || typeof member === "object") pending.push(member);
      }
    }
  }
  return Math.min(bytes, most);
}
