import assert from "node:assert/strict";
import { z } from "zod";
import {
  asReceived,
  checkValue,
  compileAsCommand,
  compileSchema,
  readValue,
  violationOf,
  nest,
  object,
} from "./support/schema";

const string = { type: "string" };
const integer = { type: "integer" };

function read(source: any, value: unknown): any {
  const schema = compileAsCommand(source, "test");
  return readValue(schema, asReceived(schema, value));
}

const refusal = (source: any, value: unknown) => violationOf(() => read(source, value));

describe("a violation", () => {
  const circle = object({ kind: { const: "circle" }, radius: { maximum: 5 } });
  const cases: [any, unknown, string][] = [
    [string, 1, '"a" must be a string (type)'],
    [{ type: ["integer", "null"] }, 1.5, '"a" must be an integer or null (type)'],
    [{ type: "number" }, Infinity, '"a" must be a number (type)'],
    [{ type: "integer", maximum: 100 }, 101, '"a" must be at most 100 (maximum)'],
    [{ exclusiveMinimum: 0 }, 0, '"a" must be more than 0 (exclusiveMinimum)'],
    [{ multipleOf: 0.1 }, 0.35, '"a" must be a multiple of 0.1 (multipleOf)'],
    [{ minLength: 2 }, "😀", '"a" must have at least 2 characters (minLength)'],
    [{ pattern: "^\\d+$" }, "x", '"a" must match ^\\d+$ (pattern)'],
    [{ enum: ["on", "off"] }, "up", '"a" must be one of ["on","off"] (enum)'],
    [{ items: object({ b: string }) }, [{}, { b: 1 }], '"a[1].b" must be a string (type)'],
    [{ uniqueItems: true }, [{ x: 1, y: 2 }, 3, { y: 2, x: 1 }], '"a" must not repeat an item (uniqueItems)'],
    [{ type: "array", items: string, uniqueItems: true }, [{ x: 1 }, { y: 2 }], '"a[0]" must be a string (type)'],
    [{ contains: string }, [1], '"a" must have at least 1 matching item (contains)'],
    [{ required: ["b"] }, {}, '"a.b" is required (required)'],
    [{ dependentRequired: { b: ["c"] } }, { b: 1 }, '"a.c" is required along with "b" (dependentRequired)'],
    [{ additionalProperties: false }, { b: 1 }, '"a.b" is not allowed (additionalProperties)'],
    [
      { propertyNames: { maxLength: 1 } },
      { bc: 1 },
      '"a.bc" has a name that must have at most 1 character (propertyNames)',
    ],
    [{ oneOf: [integer, { minimum: 0 }] }, 1, '"a" must match only one of its alternatives (oneOf)'],
    [
      { anyOf: [{ type: "null" }, object({ kind: { const: "dot" } }), circle] },
      { kind: "circle", radius: 6 },
      '"a" must match one of its alternatives (anyOf); for the nearest, "a.radius" must be at most 5 (maximum)',
    ],
  ];
  for (const [schema, value, message] of cases) {
    it(`says ${message}`, () => assert.equal(refusal(object({ a: schema }), { a: value }), message));
  }

  it("cuts a peer's name short, between characters", () => {
    const message = refusal({ additionalProperties: false }, { ["😀".repeat(2000)]: 1 });
    assert.equal(message, `"${"😀".repeat(32)}..." is not allowed (additionalProperties)`);
  });
});

describe("what a handler gets", () => {
  it("has the declared names only, whatever the parser kept", () => {
    const sent = () => ({ a: "x", b: { c: 1, a: 2 }, toolCallId: "7" });
    assert.deepEqual(readValue(compileSchema(object({ a: string }), "test"), sent()), { a: "x" });
    assert.deepEqual(readValue(compileSchema(object({ b: object({ c: integer }) }), "test"), sent()), { b: { c: 1 } });
    assert.deepEqual(readValue(compileSchema({ type: "object", title: "none" }, "test"), sent()), {});
  });

  it("has defaults, also from references and within other defaults", () => {
    const schema = object(
      { a: { $ref: "#/$defs/a" }, b: object({ c: { ...integer, default: 2 } }, { default: {} }) },
      { $defs: { a: { type: "boolean", default: false } } },
    );
    assert.deepEqual(read(schema, {}), { a: false, b: { c: 2 } });
    assert.deepEqual(read(object({ a: { type: ["string", "null"], default: "x" } }), { a: null }), { a: null });
  });

  it("has its own copy of a default, in the form that a sent value has", () => {
    const schema = compileSchema(object({ a: { default: [{ b: 1 }] } }), "test");
    const first: any = readValue(schema, new Map());
    first.a[0].set("c", 2);
    first.a.push(3);
    assert.deepEqual(readValue(schema, new Map()), { a: [new Map([["b", 1]])] });
  });

  it("is a Map with the declared names as properties where undeclared names are taken", () => {
    const schema = object({ name: string, unit: { default: "C" } }, { additionalProperties: object({ x: integer }) });
    const got = read(schema, { name: "n", probe: { x: 1, y: 2 } });
    assert.deepEqual([...got], Object.entries({ name: "n", probe: { x: 1 }, unit: "C" }));
    assert.deepEqual({ ...got }, { name: "n", unit: "C" });
  });

  it("lets a declared name hide what a Map or an object inherits", () => {
    const schema = object({ size: integer, get: integer, set: integer, z: integer }, { additionalProperties: true });
    const got = read(schema, { get: 1, set: 2, z: 3 });
    assert.deepEqual([got.size, got.get, got.set, got.z], [undefined, 1, 2, 3]);
    checkValue(compileSchema({ required: ["z"], maxProperties: 3 }, "test"), got);

    const inherited = JSON.parse('{"properties":{"__proto__":{"type":"array"},"toString":{}}}');
    const plain = read(inherited, JSON.parse('{"__proto__":[1]}'));
    assert.deepEqual(Object.entries(plain), [["__proto__", [1]]]);
    assert.equal(plain.toString, undefined);
  });

  it("has nothing from an alternative that did not match", () => {
    const schema = {
      type: "object",
      anyOf: [object({ a: string, d: { default: 1 } }, { required: ["a"] }), object({ b: integer })],
    };
    assert.deepEqual(read(schema, { a: 5, b: 1 }), { b: 1 });
    assert.deepEqual(read(schema, { a: "x", b: 1 }), { a: "x", d: 1, b: 1 });
  });

  it("has the names of conditions and of the branch taken", () => {
    const schema = { if: object({ mode: { const: "pwm" } }), then: object({ duty: integer }), else: object({}) };
    assert.deepEqual(read(schema, { mode: "pwm", duty: 1, other: 2 }), { mode: "pwm", duty: 1 });
    assert.deepEqual(read(schema, { mode: "off", duty: "x" }), { mode: "off" });
    assert.deepEqual(read(object({}, { required: ["a"] }), { a: { b: 1 } }), { a: new Map([["b", 1]]) });
  });
});

describe("a compiled schema", () => {
  const closed: any[] = [
    { type: "object" },
    object({ a: string, b: { enum: [1, 2] } }, { anyOf: [{ required: ["a"] }, { required: ["b"] }] }),
    object({ a: { type: "array", items: string, uniqueItems: true } }),
    object({ a: { anyOf: [{ $ref: "#" }, { type: "null" }] } }),
  ];
  const open: any[] = [
    ...[{}, true, { type: "object" }, { type: "array" }, { const: { b: 1 } }].map((a) => object({ a })),
    object({ a: { type: "array", items: object({}), uniqueItems: true } }),
    object({}, { additionalProperties: false }),
    object({}, { maxProperties: 1 }),
    object({ constructor: string }),
  ];
  for (const schema of [...closed, ...open]) {
    const exact = open.includes(schema);
    it(`is ${exact ? "exact" : "not exact"} for ${JSON.stringify(schema)}`, () => {
      assert.equal(compileSchema(schema, "test").exact, exact);
    });
  }

  it("lists names and headers at every depth", () => {
    const zone = { ...string, "x-mcp-header": "Zone" };
    const schema = compileSchema(object({ a: object({ b: zone }), c: { items: object({ d: string }) } }), "test");
    assert.deepEqual([...schema.names].sort(), ["a", "b", "c", "d"]);
    assert.deepEqual(schema.headers, [{ name: "Zone", path: ["a", "b"] }]);
  });

  it("is frozen throughout, and leaves its source alone", () => {
    const source = object({ a: { pattern: "é", default: [{}] }, b: { enum: [[1]] } });
    const parts = new Set<any>([compileSchema(source, "test")]);
    for (const part of parts) {
      assert.ok(Object.isFrozen(part));
      for (const member of Object.values(part)) if (typeof member === "object" && member) parts.add(member);
    }
    assert.ok(!Object.isFrozen(source.properties.a.default));
  });

  for (const target of ["draft-7", "draft-2020-12"] as const) {
    it(`comes from zod's ${target}`, () => {
      const shape = { to: z.email(), id: z.uuid(), at: z.iso.datetime(), ip: z.ipv6(), n: z.int().nullable() };
      const schema = z.toJSONSchema(z.object(shape), { target });
      const id = "123e4567-e89b-42d3-a456-426614174000";
      const value = { to: "a.b@example.com", id, at: "2024-02-29T10:00:00Z", ip: "fe80::1", n: null };
      assert.deepEqual(read(schema, value), value);
      assert.match(refusal(schema, { ...value, to: "a..b@example.com" })!, /^"to" must match/);
      assert.match(refusal(schema, { ...value, at: "2023-02-29T10:00:00Z" })!, /^"at" must match/);
    });
  }
});

describe("a mistake in a schema", () => {
  const header = (name: unknown, type = "string") => ({ type, "x-mcp-header": name });
  const draft7 = { $schema: "http://json-schema.org/draft-07/schema#" };
  const cyclic = object({});
  cyclic.properties.a = cyclic;
  const cases: [any, string][] = [
    [object({ a: { minimun: 1 } }), ' at /properties/a: "minimun" is not a keyword that is enforced'],
    [{ requierd: [] }, 'did you mean "required"?'],
    [{ unit: "C" }, 'name it "x-unit"'],
    [{ nullable: true }, 'add "null" to "type"'],
    [{ type: "int" }, '"type" must be one of null, boolean'],
    [{ required: true }, '"required" must be an array of property names'],
    [{ maxLength: -1 }, '"maxLength" must be a whole number'],
    [{ maximum: Infinity }, '"maximum" must be a finite number'],
    [{ multipleOf: 0 }, '"multipleOf" must be a number above 0'],
    [{ anyOf: [] }, '"anyOf" must be an array of one or more'],
    [{ items: [string] }, 'for a tuple use "prefixItems"'],
    [object({ a: "string" }), ' at /properties/a: a schema must be an object, true or false, not "string"'],
    [undefined, "a schema must be an object"],
    [cyclic, "a schema must be JSON data"],
    [{ $ref: "https://example.com/a.json" }, "needs a remote document"],
    [{ $defs: { unused: { $ref: "#/$defs/gone" } } }, ' at /$defs/unused: "$ref" "#/$defs/gone" leads to no schema'],
    [{ $ref: "#" }, "references go round in a loop"],
    [{ anyOf: [string, { not: { $ref: "#" } }] }, "references go round in a loop"],
    [{ $defs: { a: { $anchor: "x" }, b: { $anchor: "x" } } }, "its identifier is also that of /$defs/a"],
    [object({ a: { $ref: "#", default: {} } }), '"default" takes further defaults without end'],
    [{ $schema: "http://json-schema.org/draft-04/schema#" }, "is not supported"],
    [{ ...draft7, prefixItems: [string] }, 'draft-07 ignores "prefixItems"'],
    [{ ...draft7, items: { $ref: "#", maxItems: 1 } }, 'draft-07 ignores "maxItems"'],
    [{ pattern: "(a)\\1" }, "has a backreference"],
    [{ pattern: "(?<=a)b" }, "has a lookbehind"],
    [{ patternProperties: { "[b-a]": true } }, "has a range that is out of order"],
    [{ pattern: "(a" }, 'lacks a ")"'],
    [{ pattern: "a.{20}b" }, "needs too large a table"],
    [{ pattern: "(){999999999999}" }, "needs too large a table"],
    [{ pattern: "\\p{L}" }, "build with the mcp-xs command"],
    [object({ a: header("A B") }), "must be an HTTP header name"],
    [object({ a: header("") }), "must be an HTTP header name"],
    [object({ a: header("A", "number") }), 'needs a "type" of string, integer or boolean'],
    [object({ a: header("Zone"), b: header("zone") }), "is used twice"],
    [object({ a: { items: header("A") } }), 'by "properties" alone'],
    [{ allOf: [object({ a: header("A") })] }, 'by "properties" alone'],
  ];
  for (const [schema, text] of cases) {
    it(`is reported with ${text}`, () => {
      const owner = 'tool "t": inputSchema';
      const isReported = ({ message }: Error) => message.startsWith(owner) && message.includes(text);
      assert.throws(() => compileSchema(schema, owner), isReported);
    });
  }
});

describe("a handler's output", () => {
  const check = (schema: any, value: unknown) => violationOf(() => checkValue(compileSchema(schema, "test"), value));

  it("may have Maps, frozen objects and undefined members", () => {
    const schema = object({ a: integer }, { required: ["a"], additionalProperties: false });
    assert.equal(check(schema, Object.freeze({ a: 1, b: undefined })), undefined);
    assert.equal(check(schema, { a: undefined }), '"a" is required (required)');
    assert.equal(check(object({ a: integer }), new Map([["a", "x"]])), '"a" must be an integer (type)');
    assert.equal(check(object({ a: { type: "number" } }), { a: NaN }), '"a" must be a number (type)');
  });

  it("may be large, but not circular", () => {
    const many = Array.from({ length: 20000 }, (_, at) => (at * 7919) % 20000);
    assert.equal(check({ items: integer, uniqueItems: true }, many), undefined);
    const circle: unknown[] = [];
    circle.push(circle);
    assert.match(check({ items: { $ref: "#" } }, circle)!, /nested too deeply/);
  });
});

describe("the bounds of a validation", () => {
  it("admit a deep and wide value through references and alternatives", () => {
    const self = { $ref: "#" };
    const json = {
      anyOf: [
        ...["null", "boolean", "string", "number"].map((type) => ({ type })),
        { type: "array", items: self },
        { type: "object", additionalProperties: self },
      ],
    };
    const value = nest(15, (inner) => [inner], Array(400).fill(1));
    assert.deepEqual(read(json, value), value);
  });

  it("refuse work that doubles at each level", () => {
    const twice = { allOf: [{ items: { $ref: "#" } }, { items: { $ref: "#" } }] };
    const value = nest(16, (inner) => [inner]);
    assert.match(refusal(twice, value)!, /too much work/);
  });

  it("refuse more open subschemas than there is memory for", () => {
    const chain = nest(8, (inner) => ({ allOf: [inner] }), { items: { $ref: "#" } });
    const value = nest(16, (inner) => [inner]);
    assert.match(refusal(chain, value)!, /nested too deeply/);
  });
});
