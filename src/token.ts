import { encodeText } from "./engine";

/** Compares in a time that does not depend on where the two differ. */
export function matchesToken(presented: string, expected: string): boolean {
  const given = new Uint8Array(encodeText(presented));
  const wanted = new Uint8Array(encodeText(expected));
  let difference = given.length ^ wanted.length;
  for (let at = wanted.length - 1; at >= 0; at--) difference |= given[at] ^ wanted[at];
  return difference === 0;
}
