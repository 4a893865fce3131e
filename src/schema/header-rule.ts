// What makes an `x-mcp-header` annotation valid, for the server that writes one and the client that reads one.
import { isHeaderName } from "../spelling";
import type { Schema } from "./model";

interface Annotation {
  readonly name: unknown;
  /** The name, fit for a message. */
  readonly shown: string;
  /** Undefined unless "properties" alone lead to it. */
  readonly path: readonly string[] | undefined;
  readonly types: readonly unknown[] | undefined;
}

/** What is wrong with an annotation, if anything, beside the `others` of its schema. */
export function headerFault({ name, shown, path, types }: Annotation, others: Schema["headers"]): string | undefined {
  if (!isHeaderName(name)) return `"x-mcp-header" must be an HTTP header name, not ${shown}`;
  if (!path?.length) return '"x-mcp-header" must be on a property that is reached from the root by "properties" alone';
  const stated = types?.filter((type) => type !== "null");
  if (!stated?.length || stated.some((type) => type !== "string" && type !== "integer" && type !== "boolean")) {
    return '"x-mcp-header" needs a "type" of string, integer or boolean';
  }
  if (others.some((other) => other.name.toLowerCase() === name.toLowerCase())) {
    return `"x-mcp-header" "${name}" is used twice; header names ignore case`;
  }
}
