// A tool's arguments, from the words of a command line.
import type { Tool } from "@modelcontextprotocol/client";
import { UserError } from "../errors";
import { suggest } from "../project/text";
import { jsonIn } from "./parts";

export interface Property {
  type?: string | string[];
  enum?: unknown[];
  description?: string;
  minimum?: number;
  maximum?: number;
}

const BOOLEANS = new Map(Object.entries({ true: true, on: true, yes: true, false: false, off: false, no: false }));

export function propertiesOf({ inputSchema }: Tool): Map<string, Property> {
  return new Map(Object.entries(inputSchema.properties ?? {}) as [string, Property][]);
}

function typeOf(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

function valueOf(key: string, text: string, property: Property = {}): unknown {
  const types = [property.type ?? property.enum?.map(typeOf) ?? []].flat();
  if (types.includes("string") && (types.length === 1 || property.enum?.includes(text))) return text;
  if (types.includes("boolean") && BOOLEANS.has(text.toLowerCase())) return BOOLEANS.get(text.toLowerCase());
  const value = /^[-+]?(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : jsonIn(text);
  const type = typeOf(value);
  if (
    type === "number" &&
    !(Math.abs(value as number) <= Number.MAX_SAFE_INTEGER) &&
    !/^[^e]*e[-+]?\d\d?$/i.test(text)
  ) {
    throw new UserError(`${key}=${text} is too large to send exactly.`);
  }
  const fits = types.length === 0 || types.includes(type) || (type === "number" && types.includes("integer"));
  if (value !== undefined && fits) return value;
  if (types.length === 0 || types.includes("string")) return text;
  const examples = new Map(Object.entries({ boolean: "true", array: "'[1, 2]'", object: `'{"a": 1}'`, null: "null" }));
  throw new UserError(`${key} must be of type ${types.join(" or ")}, such as ${key}=${examples.get(types[0]) ?? 42}.`);
}

/**
 * Each word is a JSON object, or key=value with the value typed by the tool's schema. The device checks the rest.
 *
 * @example parseArguments(echo, ["text=007"]); // { text: "007" }
 */
export function parseArguments(tool: Tool, words: string[]): Record<string, unknown> {
  const properties = propertiesOf(tool);
  const names = [...properties.keys()];
  const { additionalProperties, patternProperties } = tool.inputSchema;
  const entries = words.flatMap((word): [string, unknown][] => {
    if (word.trimStart().startsWith("{")) {
      const object = jsonIn(word);
      if (object) return Object.entries(object);
      throw new UserError(`${word} is not JSON. Put it in single quotes, or give key=value pairs.`);
    }
    const [, key, text] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (key === undefined)
      throw new UserError(`"${word}" is not key=value or a JSON object. Quote a value with spaces.`);
    // A device ignores an undeclared argument, so a slip would go unnoticed.
    const isClosed = !additionalProperties && !patternProperties && names.length > 0;
    if (isClosed && !properties.has(key)) {
      throw new UserError(`${tool.name} has no argument "${key}". ${suggest(key, names, "arguments")}`);
    }
    return [[key, valueOf(key, text, properties.get(key))]];
  });
  return Object.fromEntries(entries);
}
