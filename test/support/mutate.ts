// Seeded choices, and damage to bytes.

export class Random {
  constructor(private state: number) {}

  /** From 0 up to 1. */
  next(): number {
    let mixed = (this.state = (this.state + 0x9e3779b9) | 0);
    mixed = Math.imul(mixed ^ (mixed >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  }

  below = (limit: number) => Math.floor(this.next() * limit);
  chance = (share: number) => this.next() < share;
  pick = <T>(items: readonly T[]) => items[this.below(items.length)];
  /** Below the limit, and as often small as large. */
  size = (limit: number) => Math.floor(limit ** this.next());
  bytes = (count: number) => Buffer.from(Array.from({ length: count }, () => this.below(256)));

  shuffled<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.map(() => left.splice(this.below(left.length), 1)[0]);
  }
}

/** Each character is a byte. */
export const wordsOf = (...words: string[]) => words.map((word) => Buffer.from(word, "latin1"));

/** Edges of numbers and of UTF-8. */
const EDGES = wordsOf(
  ..."\0\x01\x7f\x80\xc0\xff\r\n\t\v ",
  ...["\xff\xff", "\xff\xff\xff\x7f", "\xc0\x80", "\xed\xa0\x80", "\xef\xbb\xbf", "\xf4\x90\x80\x80", "\xe2\x82"],
);

/** A copy with a few edits. `words` are those that mean something to the parser. */
export function mutate(random: Random, sound: Uint8Array, words: readonly Buffer[] = []): Buffer {
  let bytes = Buffer.from(sound);
  for (let edits = random.size(5); edits > 0; edits--) {
    // Half of the edits go near the start, where a packet has its head.
    const at = random.chance(0.5) ? random.size(bytes.length + 1) - 1 : random.below(bytes.length + 1);
    const from = random.below(bytes.length);
    const word = random.pick(words.length > 0 && random.chance(0.6) ? words : EDGES);
    const repeated = (unit: Buffer) => Buffer.concat(Array(random.size(300)).fill(unit));
    const [removed, added] = random.pick<() => [number, Buffer]>([
      () => [1, Buffer.of(bytes[at] ^ (1 << random.below(8)))],
      () => [1, Buffer.of(bytes[at] + random.pick([-1, 1]))],
      () => [1, random.bytes(1)],
      () => [word.length, word],
      () => [0, word],
      () => [0, word],
      () => [0, repeated(word)],
      // A long number, seven bits to a byte.
      () => [random.pick([1, 6]), Buffer.from([...random.bytes(5).map((byte) => byte | 0x80), random.below(128)])],
      () => [random.size(16), Buffer.alloc(0)],
      () => [random.chance(0.3) ? bytes.length : 1, Buffer.alloc(0)],
      () => [0, bytes.subarray(from, from + random.size(64))],
      () => [0, repeated(bytes.subarray(at, at + random.size(8)))],
    ])();
    bytes = Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);
  }
  return bytes;
}

export const JSON_WORDS = wordsOf(
  ...'"\\{}[],:0-.eE',
  ...['{"a":', "[[", "{},", "\\u", "\\ud800", "\\u0000", '"id":', '"__proto__":', "1e999", "null", "-0"],
);
