// The short way to write JSON: the engine's own, for a value that is safe to give it.

/** `JSON.stringify` recurses, on the native stack and on the JavaScript one. */
const MAX_DEPTH = 4;
/** About what a member takes beyond its string. */
const MEMBER_CHARS = 12;

// Looking up a global walks the list of them all.
const { getPrototypeOf, isFrozen, values, prototype: PLAIN } = Object;
const { isArray } = Array;
const { iterator } = Symbol;
const { stringify } = JSON;

/** The JSON of a value of about `room` characters at most, if it is made of plain objects, arrays and scalars. */
export function plainJson(value: object, room: number): string | undefined {
  // What is frozen is most likely in flash, and finding that out below takes long.
  if (isFrozen(value)) return undefined;
  const holders = [value];
  for (let at = 0, count = 1, levelEnd = 1, depth = 1; at < count; at++) {
    if (at === levelEnd) {
      if (++depth > MAX_DEPTH) return undefined;
      levelEnd = count;
    }
    let members = holders[at] as unknown[];
    if (!isArray(members)) {
      if (iterator in members) return undefined;
      members = values(members);
    }
    let left = members.length;
    room -= left * MEMBER_CHARS;
    while (left > 0 && room >= 0) {
      const member = members[--left];
      const type = typeof member;
      if (type === "string") room -= (member as string).length;
      else if (type === "function") return undefined;
      else if (type !== "object" || member === null) continue;
      else if (isArray(member) || getPrototypeOf(member) === PLAIN) holders[count++] = member as object;
      else return undefined;
    }
    if (room < 0) return undefined;
  }
  try {
    return stringify(value);
  } catch {
    // XS refuses an object that is in flash.
    return undefined;
  }
}
