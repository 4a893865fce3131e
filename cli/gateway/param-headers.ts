// Arguments that a tool's schema marks with `x-mcp-header`, which an HTTP device expects in headers too.
import { type Fields, isFields } from "./link";

export interface ParamHeader {
  name: string;
  path: string[];
}

/** Removes the marks from a schema and returns them. The gateway sends the headers, so its clients need not. */
export function takeParamHeaders(schema: Fields, path: string[] = []): ParamHeader[] {
  const name = schema["x-mcp-header"];
  delete schema["x-mcp-header"];
  const below = Object.entries(isFields(schema.properties) ? schema.properties : {}).flatMap(([key, property]) =>
    isFields(property) ? takeParamHeaders(property, [...path, key]) : [],
  );
  return typeof name === "string" ? [{ name, path }, ...below] : below;
}

function encode(text: string): string {
  const isPlain = /^[!-~]([ -~]*[!-~])?$/.test(text) && !text.startsWith("=?base64?");
  return isPlain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

export function headersFor(marks: ParamHeader[], args: unknown): Record<string, string> {
  const headers = marks.flatMap(({ name, path }) => {
    const value = path.reduce((at, key) => (isFields(at) && Object.hasOwn(at, key) ? at[key] : undefined), args);
    return value === undefined || typeof value === "object" ? [] : [[`Mcp-Param-${name}`, encode(String(value))]];
  });
  return Object.fromEntries(headers);
}
