import fc from "fast-check";
import { JSON_WORDS, mutate, Random } from "./mutate";

const character = fc.oneof(
  fc.constantFrom(...'"\\/{}[],: \n\0\x7fé€😀\ufeff\u2028u0'),
  fc.string({ unit: "binary", minLength: 1, maxLength: 1 }),
);
const text = fc.string({ unit: character, maxLength: 12 });
const name = fc.oneof(text, fc.constantFrom("id", "params", "arguments", "__proto__", "size", "0"));
const space = fc.constantFrom("", "", " ", "\t", " \r");

const escapeAll = (value: string) =>
  `"${value.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)}"`;
const spelt = (strings: fc.Arbitrary<string>) =>
  fc.oneof(
    strings.map((s) => JSON.stringify(s)),
    strings.map(escapeAll),
  );
const spaced = (token: fc.Arbitrary<string>) => fc.tuple(space, token, space).map((parts) => parts.join(""));

const scalar = fc.oneof(
  spelt(text),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  fc.constantFrom("null", "true", "false", "0", "-1", "1E+2", "1.50e-3"),
);

function valueText(depth: number): fc.Arbitrary<string> {
  if (depth === 0) return spaced(scalar);
  const array = fc.array(valueText(depth - 1), { maxLength: 3 }).map((items) => `[${items}]`);
  return spaced(fc.oneof(scalar, array, objectText(depth)));
}

function objectText(depth: number): fc.Arbitrary<string> {
  const member = fc.tuple(spaced(spelt(name)), valueText(depth - 1)).map((parts) => parts.join(":"));
  return fc.array(member, { maxLength: 4 }).map((members) => `{${members}}`);
}

/** JSON objects on one line, as people and encoders spell them: any escapes and spaces, and repeated names. */
export function randomObjects(count: number, seed: number): string[] {
  return fc.sample(objectText(4), { numRuns: count, seed });
}

/** The same with a few bytes changed, so that most are no longer JSON and some are no longer UTF-8. */
export function damagedObjects(count: number, seed: number): Buffer[] {
  const random = new Random(seed);
  return randomObjects(count, seed).flatMap((json) => {
    const damaged = mutate(random, Buffer.from(json), JSON_WORDS);
    // It stays on its line, and within the limits.
    return damaged.includes("\n") || damaged.length > Buffer.byteLength(json) + 6 ? [] : [damaged];
  });
}
