import { readFileSync } from "node:fs";
import { distance } from "fastest-levenshtein";
import { UserError } from "../errors";

/** The text of a UTF-8 file that a person wrote, or undefined if there is no such file. */
export function readText(file: string): string | undefined {
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return undefined;
    if (code !== "ERR_ENCODING_INVALID_ENCODED_DATA") throw new UserError(`cannot read ${file}: ${message}`);
    text = "\0";
  }
  if (!text.includes("\0")) return text.replace(/\r\n?/g, "\n");
  throw new UserError(
    `${file} is not UTF-8. It may be UTF-16, as PowerShell's > writes it, or a Windows code page. Save it as UTF-8.`,
  );
}

/**
 * The name that a wrong one most likely stands for, if any is close.
 *
 * @example nearest("bord", ["board", "name"]); // "board"
 */
export function nearest(wrong: string, names: readonly string[]): string | undefined {
  const plain = (name: string): string => name.toLowerCase().replace(/[-_. ]/g, "");
  const given = plain(wrong);
  const gapTo = (name: string): number =>
    given.length > 3 && plain(name).includes(given) ? 1 : distance(given, plain(name));
  const [best] = [...names].sort((one, other) => gapTo(one) - gapTo(other));
  return best !== undefined && gapTo(best) <= Math.max(2, best.length / 4) ? best : undefined;
}

/** The sentence that follows the mention of a wrong name. */
export function suggest(wrong: string, names: readonly string[], what: string): string {
  const meant = nearest(wrong, names);
  if (meant !== undefined) return `Did you mean "${meant}"?`;
  return names.length === 0 ? `There are no ${what}.` : `The ${what} are ${names.join(", ")}.`;
}
