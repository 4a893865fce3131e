// The form of a .env file. No message from here holds a value, or a line that could be one.
import { parse } from "dotenv";
import { UserError } from "../errors";

/** What a program reads from the file. The values of other programs' keys are not looked at. */
export interface EnvKeys {
  /** The key as the program spells it, or undefined if it is another program's. */
  own(typed: string): string | undefined;
  /** Whether its value has no spaces, so that after one a # can only start a comment. */
  holdsToken(key: string): boolean;
  /** The end of a sentence about the key, if this value is wrong for it. */
  faultIn?(key: string, value: string): string | undefined;
  /** The key that another was perhaps meant to be. */
  meantBy(typed: string): string | undefined;
}

const ASSIGNMENT = /^(?:export\s+)?([\w.-]+)(?:\s*=|:\s)\s*(.*)$/;
const QUOTED = /^(["'`])(.*?)\1(\s+#.*)?$/;
const USE_QUOTES = "Put the whole value in single quotes, inside which every character stands for itself";

/** dotenv settles these cases silently, and other readers settle them otherwise. A wrong password is hard to trace. */
function ambiguityIn(written: string): string | undefined {
  const [, quote, inside] = QUOTED.exec(written) ?? [];
  if (quote === '"' && inside.includes("\\")) return `has a \\ in double quotes, which may be an escape. ${USE_QUOTES}`;
  if (quote && inside.includes(quote)) return "has its own kind of quote inside it. Put it in the other kind";
  if (quote) return undefined;
  if (/^["'`]/.test(written)) return `has a quote that does not close at the end of the value. ${USE_QUOTES}`;
  if (/^[“”„‘’].*[“”‘’]$/.test(written)) return `is in curly quotes. ${USE_QUOTES}`;
  if (written.includes("\u00a0"))
    return `has a no-break space. Type it again as a space, or if it is meant: ${USE_QUOTES}`;
  if (/(^|\s)#/.test(written)) return `has a # that may start a comment. ${USE_QUOTES}, and any comment after them`;
  return undefined;
}

function valueOf(written: string): string {
  // With no space before it, a # belongs to the value, as in a shell.
  return QUOTED.test(written) ? parse(`value=${written}`).value : written;
}

/**
 * The values of a program's keys. Other keys are left alone, unless one looks like a slip for a key that has no value.
 * A key that is there without a value reads as "". `file` is for the messages.
 */
export function parseEnvFile(source: string, file: string, keys: EnvKeys): Map<string, string> {
  const values = new Map<string, string>();
  const others: { typed: string; place: string }[] = [];
  for (const [index, text] of source.split("\n").entries()) {
    const line = text.trim();
    if (line === "" || line.startsWith("#")) continue;
    const place = `${file}, line ${index + 1}`;
    const [, typed, rest] = ASSIGNMENT.exec(line) ?? [];
    if (typed === undefined) throw new UserError(`${place}: this is not KEY=value. Mend it, or start it with #.`);
    const key = keys.own(typed);
    if (key === undefined) {
      others.push({ typed, place });
      continue;
    }
    const written = keys.holdsToken(key) ? rest.replace(/\s+#.*/, "") : rest;
    const value = valueOf(written);
    const repeated = values.get(key) && values.get(key) !== value ? "is set twice. Keep one of the lines" : undefined;
    const fault = ambiguityIn(written) ?? keys.faultIn?.(key, value) ?? repeated;
    if (fault) throw new UserError(`${place}: ${key} ${fault}.`);
    values.set(key, value);
  }
  for (const { typed, place } of others) {
    const meant = keys.meantBy(typed);
    if (meant && !values.get(meant)) throw new UserError(`${place}: unknown key ${typed}. Did you mean ${meant}?`);
  }
  return values;
}

/** The value in quotes that are read back as it, if there are any. */
export function quoted(value: string): string | undefined {
  const candidates = ["'", '"', "`"].map((quote) => `${quote}${value}${quote}`);
  return candidates.find((candidate) => !ambiguityIn(candidate) && valueOf(candidate) === value);
}
