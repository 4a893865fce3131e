// What the definitions of tools, resources, prompts and the server have in common.
import type { Fields } from "./message";

export interface Icon {
  readonly src: string;
  readonly mimeType?: string;
  readonly sizes?: readonly string[];
  readonly theme?: "light" | "dark";
}

/** How something is shown to a model and to its user. */
export interface Described {
  readonly name: string;
  readonly title?: string;
  readonly description?: string;
  readonly icons?: readonly Icon[];
  readonly _meta?: Fields;
}

export interface Timed {
  /** How long the handler may take. The default is the server's `callMs`, 30 seconds. */
  readonly timeoutMs?: number;
}

/**
 * Stops the build on a field that is misspelt, or on a required one that is missing: the simulator checks no types.
 * `required` gives the `typeof` of each.
 */
export function checkDefinition(
  owner: string,
  definition: object,
  required: Readonly<Record<string, string>>,
  optional: readonly string[],
): void {
  const fields = definition as Fields;
  const known = [...Object.keys(required), ...optional];
  for (const name of Object.keys(fields)) {
    if (!known.includes(name))
      throw new Error(`${owner}: "${name}" is not a field. The fields are ${known.join(", ")}.`);
  }
  for (const [name, type] of Object.entries(required)) {
    if (typeof fields[name] !== type || fields[name] === "") throw new Error(`${owner}: "${name}" must be a ${type}`);
  }
  const { timeoutMs = 1 } = fields as Timed;
  if (!(timeoutMs > 0 && timeoutMs <= 1 << 30)) throw new Error(`${owner}: timeoutMs must be from 1 to ${1 << 30}`);
}

/** The optional fields of `Described` and `Timed`. */
export const COMMON_FIELDS: readonly string[] = Object.freeze(["title", "description", "icons", "_meta", "timeoutMs"]);
