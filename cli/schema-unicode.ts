import { type CharacterSet, codePointCount } from "../src/schema/compile/character-sets";

const expanded = new Map<string, CharacterSet>();

/** The code points of `\p{property}` by Node's Unicode tables, which boards lack. Undefined if there is no such one. */
export function expandProperty(property: string): CharacterSet | undefined {
  if (!expanded.has(property)) {
    let test: RegExp;
    try {
      test = new RegExp(`\\p{${property}}`, "u");
    } catch {
      return undefined;
    }
    const bounds: number[] = [];
    for (let code = 0; code <= codePointCount; code++) {
      const isMember = code < codePointCount && test.test(String.fromCodePoint(code));
      if (isMember !== (bounds.length % 2 === 1)) bounds.push(code);
    }
    expanded.set(property, bounds);
  }
  return expanded.get(property);
}
