// JSON values whose objects are plain or Maps. An undefined member counts as absent.
// Maps are reached through the prototype because a declared name such as "get" hides the method of a handler's Map.
import { memberOf } from "../json/writer";

export { memberOf };

export function isContainer(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

export function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The names of an object's members, in a new array. */
export function namesOf(object: object): string[] {
  const names: string[] = object instanceof Map ? Array.from(Map.prototype.keys.call(object)) : Object.keys(object);
  let kept = 0;
  for (let at = 0; at < names.length; at++) if (memberOf(object, names[at]) !== undefined) names[kept++] = names[at];
  names.length = kept;
  return names;
}
