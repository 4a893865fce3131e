// JSON values whose objects are plain or Maps. An undefined member counts as absent.
// Maps are reached through the prototype because a declared name such as "get" hides the method of a handler's Map.
import type { Key } from "./model";

export function isContainer(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

export function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The member of an object or an array. */
export function memberOf(container: object, key: Key): unknown {
  if (container instanceof Map) return Map.prototype.get.call(container, key);
  return Object.hasOwn(container, key) ? (container as Record<Key, unknown>)[key] : undefined;
}

/** The names of an object's members, in a new array. */
export function namesOf(object: object): string[] {
  const isMap = object instanceof Map;
  const names: string[] = isMap ? Array.from(Map.prototype.keys.call(object)) : Object.keys(object);
  let kept = 0;
  for (let at = 0; at < names.length; at++) {
    const member = isMap ? Map.prototype.get.call(object, names[at]) : (object as Record<Key, unknown>)[names[at]];
    if (member !== undefined) names[kept++] = names[at];
  }
  names.length = kept;
  return names;
}
