// Random schemas, patterns and numbers against independent implementations.
import assert from "node:assert/strict";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { asReceived, checkValue, compileAsCommand, readValue, violationOf } from "./support/schema";

const seed = 20201208;
const name = fc.constantFrom("a", "b", "c", "ab");
const names = fc.uniqueArray(name, { maxLength: 2 });
const count = fc.nat(3);
const scalar = fc.constantFrom(null, true, false, 0, 1, 2, -1, 1.5, "", "a", "ab", "😀");

function byName<T>(member: fc.Arbitrary<T>, maxKeys: number, key: fc.Arbitrary<string> = name) {
  return fc.dictionary(key, member, { maxKeys, noNullPrototype: true });
}

const json = fc.memo((depth): fc.Arbitrary<unknown> => {
  return depth <= 1 ? scalar : fc.oneof(scalar, fc.array(json(), { maxLength: 3 }), byName(json(depth - 1), 3));
});

const typeName = fc.constantFrom("null", "boolean", "integer", "number", "string", "array", "object");
const assertions = {
  type: fc.oneof(typeName, fc.uniqueArray(typeName, { minLength: 2, maxLength: 4 })),
  const: json(2),
  enum: fc.array(json(2), { minLength: 1, maxLength: 3 }),
  multipleOf: fc.constantFrom(0.5, 2),
  pattern: fc.constantFrom("^a", "b$", "^.$"),
  uniqueItems: fc.boolean(),
  required: names,
  dependentRequired: byName(names, 1),
  ...Object.fromEntries(
    ["imum", "Length", "Items", "Properties"].flatMap((end) => ["min", "max"].map((side) => [side + end, count])),
  ),
  exclusiveMinimum: count,
  exclusiveMaximum: count,
};

function someOf(keywords: Record<string, fc.Arbitrary<unknown>>, maxLength: number) {
  const entry = fc.oneof(...Object.entries(keywords).map(([key, value]) => fc.tuple(fc.constant(key), value)));
  return fc.array(entry, { maxLength }).map(Object.fromEntries);
}

// `contains` and `unevaluated…` are left to the official suite, in test/interop.
function anySchema(depth: number): fc.Arbitrary<any> {
  if (depth === 0) return fc.oneof({ arbitrary: someOf(assertions, 2), weight: 5 }, fc.boolean());
  const inner = anySchema(depth - 1);
  const member = fc.oneof(inner, inner, inner, fc.constant({ $ref: "#" }));
  const list = fc.array(inner, { minLength: 1, maxLength: 3 });
  const applicators = someOf(
    {
      ...{ allOf: list, anyOf: list, oneOf: list, not: inner, if: inner, then: inner, else: inner },
      ...{ prefixItems: list, items: member, propertyNames: inner, additionalProperties: member },
      properties: byName(member, 3),
      patternProperties: byName(member, 2, assertions.pattern),
      dependentSchemas: byName(inner, 1),
    },
    3,
  );
  return fc.tuple(someOf(assertions, 1), applicators).map((parts) => Object.assign({}, ...parts));
}

/** Schemas that give every value a type, as most tools' do, and so may be read with names dropped. */
function typedSchema(depth: number): fc.Arbitrary<any> {
  const type = fc.constantFrom("string", "number", "boolean");
  const leaf = fc.record({ type, default: scalar }, { requiredKeys: ["type"] });
  if (depth === 0) return leaf;
  const inner = typedSchema(depth - 1);
  const more = someOf({ ...assertions, not: someOf(assertions, 1), anyOf: fc.tuple(inner, someOf(assertions, 1)) }, 1);
  const typed = fc.oneof(
    leaf,
    fc.record({ type: fc.constant("object"), properties: byName(inner, 3) }),
    fc.record({ type: fc.constant("object"), properties: byName(inner, 2), required: names }),
    fc.record({ type: fc.constant("array"), items: inner }),
    fc.record({ anyOf: fc.tuple(inner, inner) }),
  );
  return fc.tuple(more, typed).map((parts) => Object.assign({}, ...parts));
}

function outcomeOf(action: () => unknown) {
  let value;
  const violation = violationOf(() => (value = action()));
  return { value, violation };
}

describe("random schemas", () => {
  const values = fc.array(json(4), { minLength: 30, maxLength: 30 });

  it("give ajv's verdicts", () => {
    const ajv = new Ajv2020({ strict: false, validateSchema: false });
    // Its tracking of evaluated properties, which these schemas do not need, throws on some recursive ones.
    ajv.opts.unevaluated = false;
    const verdicts = new Set<boolean>();
    const property = fc.property(fc.oneof(anySchema(2), typedSchema(2)), values, (source, samples) => {
      const schema = compileAsCommand(source, "test");
      const reference = ajv.compile(source);
      for (const value of samples) {
        const isValid = reference(value);
        verdicts.add(isValid);
        assert.equal(!violationOf(() => checkValue(schema, value)), isValid, JSON.stringify(value));
        assert.equal(!violationOf(() => readValue(schema, asReceived(schema, value))), isValid, JSON.stringify(value));
      }
    });
    fc.assert(property, { seed, numRuns: 600 });
    assert.equal(verdicts.size, 2);
  });

  it("give the same value or message however it was parsed, unless they are exact", () => {
    const property = fc.property(typedSchema(3), values, (source, samples) => {
      const schema = compileAsCommand(source, "test");
      fc.pre(!schema.exact);
      const general = { ...schema, exact: true, fields: undefined };
      for (const value of samples) {
        const whole = outcomeOf(() => readValue(general, asReceived(general, value)));
        assert.deepEqual(
          outcomeOf(() => readValue(schema, asReceived(schema, value))),
          whole,
        );
        assert.deepEqual(
          outcomeOf(() => readValue(schema, structuredClone(value))),
          whole,
        );
      }
    });
    fc.assert(property, { seed, numRuns: 600 });
  });
});

describe("random patterns", () => {
  const atom = fc.constantFrom(
    ...["a", "b", "é", "😀", ".", "[ab]", "[^a]", "[a-é]", "[\\d-]", "[]", "[^]", "\\d", "\\w", "\\W", "\\s", "\\S"],
    ...["\\n", "\\cJ", "\\x61", "\\u00e9", "\\u{1F600}", "\\ud83d\\ude00", "\\.", "[\\0]", "\\p{L}", "[^\\P{Ll}b]"],
  );
  const quantifier = fc.constantFrom("", "", "", "*", "+", "?", "*?", "{2}", "{0,2}", "{2,}");

  function anyPattern(depth: number): fc.Arbitrary<string> {
    const terms = [atom, atom].map((one) => fc.tuple(one, quantifier).map((parts) => parts.join("")));
    terms.push(fc.constantFrom("^", "$", "\\b", "\\B"));
    if (depth > 0) {
      const inner = anyPattern(depth - 1);
      terms.push(fc.tuple(fc.constantFrom("(", "(?:"), inner, quantifier).map(([a, b, c]) => `${a}${b})${c}`));
      terms.push(fc.tuple(fc.constantFrom("(?=", "(?!"), inner).map(([a, b]) => `${a}${b})`));
    }
    const sequence = fc.array(fc.oneof(...terms), { maxLength: 3 }).map((parts) => parts.join(""));
    return fc.array(sequence, { minLength: 1, maxLength: 2 }).map((parts) => parts.join("|"));
  }

  it("match what Node's RegExp matches", () => {
    const text = fc.string({ unit: fc.constantFrom(..."aab1é😀 \n.-\0\u2028Ω"), maxLength: 6 });
    const texts = fc.array(text, { minLength: 40, maxLength: 40 });
    const property = fc.property(anyPattern(2), fc.boolean(), texts, (body, isWhole, samples) => {
      const pattern = isWhole ? `^(?:${body})$` : body;
      const schema = compileAsCommand({ pattern }, "test");
      // Left to search by itself, V8 also tries the middle of a surrogate pair.
      const reference = new RegExp(`^[^]*?(?:${pattern})`, "u");
      for (const sample of samples) {
        assert.equal(!violationOf(() => checkValue(schema, sample)), reference.test(sample), JSON.stringify(sample));
      }
    });
    fc.assert(property, { seed, numRuns: 600 });
  });
});

describe("multipleOf", () => {
  it("agrees with whole-number arithmetic at every scale", () => {
    const exponent = fc.integer({ min: -30, max: 30 });
    const property = fc.property(fc.integer(), fc.integer({ min: 1, max: 40 }), exponent, (value, divisor, scale) => {
      const schema = compileAsCommand({ multipleOf: Number(`${divisor}e${scale}`) }, "test");
      assert.equal(!violationOf(() => checkValue(schema, Number(`${value}e${scale}`))), value % divisor === 0);
    });
    fc.assert(property, { seed, numRuns: 2000 });
  });
});
