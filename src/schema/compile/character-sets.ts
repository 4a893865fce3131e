// Sets of code points, as ascending bounds: each pair is a first member and the first code point after it that is none.
import { deepFreeze } from "../../freeze";

export type CharacterSet = readonly number[];

/** The set for the text within `\p{…}`, or undefined if there is no such property. */
export type PropertyExpander = (property: string) => CharacterSet | undefined;

export const codePointCount = 0x110000;

export const digits: CharacterSet = deepFreeze([0x30, 0x3a]);
export const wordCharacters: CharacterSet = deepFreeze([0x30, 0x3a, 0x41, 0x5b, 0x5f, 0x60, 0x61, 0x7b]);
export const lineEnds: CharacterSet = deepFreeze([0x0a, 0x0b, 0x0d, 0x0e, 0x2028, 0x202a]);
export const spaces: CharacterSet = deepFreeze([
  ...[0x09, 0x0e, 0x20, 0x21, 0xa0, 0xa1, 0x1680, 0x1681, 0x2000, 0x200b],
  ...[0x2028, 0x202a, 0x202f, 0x2030, 0x205f, 0x2060, 0x3000, 0x3001, 0xfeff, 0xff00],
]);

export function complement(set: CharacterSet): CharacterSet {
  const bounds = set[0] === 0 ? set.slice(1) : [0, ...set];
  return bounds[bounds.length - 1] === codePointCount ? bounds.slice(0, -1) : [...bounds, codePointCount];
}

export function union(sets: readonly CharacterSet[]): CharacterSet {
  const ranges = sets.flatMap((set) => set.flatMap((first, at) => (at % 2 ? [] : [{ first, end: set[at + 1] }])));
  const bounds: number[] = [];
  for (const { first, end } of ranges.sort((left, right) => left.first - right.first)) {
    const last = bounds.length - 1;
    if (last < 0 || first > bounds[last]) bounds.push(first, end);
    else bounds[last] = Math.max(bounds[last], end);
  }
  return bounds;
}

export function hasCodePoint(set: CharacterSet, code: number): boolean {
  let low = 0;
  for (let high = set.length; low < high;) {
    const middle = (low + high) >> 1;
    if (set[middle] <= code) low = middle + 1;
    else high = middle;
  }
  return low % 2 === 1;
}
