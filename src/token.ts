import { encodeText } from "./engine";

/** Compares in a time that does not depend on where the two differ. */
export function matchesToken(presented: string, expected: string): boolean {
  const given = wordsOf(presented);
  const wanted = wordsOf(expected);
  let difference = presented.length ^ expected.length;
  for (let at = wanted.length - 1; at >= 0; at--) difference |= given[at] ^ wanted[at];
  return difference === 0;
}

/** Four bytes a step, because each step costs XS a thousand instructions. */
function wordsOf(text: string): Int32Array {
  const bytes = encodeText(text + "   ");
  return new Int32Array(bytes, 0, bytes.byteLength >> 2);
}
