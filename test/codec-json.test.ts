// The byte-level JSON readers and the writer, against Node's JSON.
import assert from "node:assert/strict";
import { bufferOf, importDeviceCode } from "./support/device-code";
import { randomObjects } from "./support/random-json";
import { bytes } from "./support/wire";

const isObject = (value: any) => typeof value === "object" && value !== null;
const depthOf = (value: any): number => (isObject(value) ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0);
const withoutMaps = (value: any): any => {
  if (value instanceof Map) return Object.fromEntries([...value].map(([name, member]) => [name, withoutMaps(member)]));
  return Array.isArray(value) ? value.map(withoutMaps) : value;
};

/** Among other bytes, as a message lies in a socket's buffer. */
function spanOf(text: string) {
  const all = bytes('"[{', text, '"}]');
  return { buffer: bufferOf(all), start: 3, end: all.length - 3 };
}

const parseSpan = (span: any) => JSON.parse(`${Buffer.from(span.buffer, span.start, span.end - span.start)}`);

function* pathsOf(value: any, path: string[] = []): Generator<[string[], unknown]> {
  if (path.length) yield [path, value];
  if (!isObject(value) || Array.isArray(value)) return;
  for (const [name, member] of Object.entries(value)) yield* pathsOf(member, [...path, name]);
  yield [[...path, "a name that none has"], undefined];
}

describe("JSON", () => {
  let code: any;
  let texts: string[];

  before(async () => {
    code = await importDeviceCode(...["guard", "locate", "read", "writer"].map((name) => `src/json/${name}.ts`));
    texts = randomObjects(1500, 1);
  });

  it("is read as JSON.parse reads it", () => {
    for (const text of texts) {
      assert.deepEqual(withoutMaps(code.readOpenJson(spanOf(text), Infinity, { values: 0 })), JSON.parse(text), text);
    }
  });

  it("has each member and element found, and the last of a repeated name", () => {
    for (const text of texts) {
      for (const [path, value] of pathsOf(JSON.parse(text))) {
        const span = code.locate(spanOf(text), path);
        assert.deepEqual(span && parseSpan(span), value, `${path} in ${text}`);
        if (Array.isArray(value)) assert.deepEqual(code.elementsOf(span).map(parseSpan), value, text);
      }
    }
  });

  it("has a member found behind names that are no text", () => {
    for (const name of ["\xff\xff", "\\x1"]) {
      const buffer = bufferOf(Buffer.from(`{"${name}":1,"id":2}`, "latin1"));
      assert.equal(parseSpan(code.locate({ buffer, start: 0, end: buffer.byteLength }, ["id"])), 2);
    }
  });

  it("is refused when it is deeper than the limit, and not before", () => {
    for (const value of texts.map((text) => JSON.parse(text))) {
      const text = JSON.stringify(value);
      const check = (maxDepth: number) => code.countValues(spanOf(text), text, { maxDepth, maxValues: 10_000 });
      check(depthOf(value));
      assert.throws(() => check(depthOf(value) - 1), /maxDepth/, text);
    }
  });

  it("is refused when it is wider than the limit, and not before", () => {
    for (const [item, cost] of [
      ["0", 1],
      ['"a,[{"', 1],
      ["{}", 4],
      ["[0]", 5],
    ] as const) {
      for (let count = 1; count < 600; count++) {
        const text = `[${Array(count).fill(item)}]`;
        const check = () => code.countValues(spanOf(text), text, { maxDepth: 16, maxValues: 512 });
        if (4 + count * cost > 512) assert.throws(check, /maxValues/, text);
        else assert.ok(check() >= count, text);
      }
    }
  });

  it("is written in bounded pieces, whatever a plain value holds", () => {
    const list = { [Symbol.iterator]: () => [1, 2].values() };
    for (const [value, json] of [
      [{ a: [new Map([["b", 1]])] }, '{"a":[{"b":1}]}'],
      [{ a: { b: Uint8Array.of(1) } }, '{"a":{"b":"AQ=="}}'],
      [{ a: [["x", "y"].values()] }, '{"a":["xy"]}'],
      [{ a: { list } }, '{"a":{"list":[1,2]}}'],
      [[[new code.RawJson("1.0")]], "[[1.0]]"],
    ]) {
      assert.equal(code.toJson(value), json);
    }
    for (const large of [
      { a: ["x".repeat(5000)] },
      { a: Array(5000).fill(1) },
      { a: { toJSON: () => "x".repeat(5000) } },
    ])
      assert.ok(new code.JsonWriter(large, 512).next().length < 1100);
  });

  it("is written as JSON.stringify writes it, in pieces of any size", () => {
    const odd = [{ a: undefined, b: [undefined, () => 1, NaN], c: new Date(0), d: "\ud800x😀".repeat(20) }];
    for (const [at, value] of [...odd, ...texts.map((text) => JSON.parse(text))].entries()) {
      // Pieces of some hundred characters let parts of a value take the short way.
      const pieces = [...new code.JsonText(value, (4 + (at % 40)) * (at % 3 ? 1 : 12))];
      // Each piece becomes bytes on its own, which would spoil half a surrogate pair.
      assert.equal(`${bytes(...pieces)}`, JSON.stringify(value));
    }
  });
});
