/**
 * A word as it must be typed for a POSIX shell to take it as text.
 *
 * @example shellWord("my port"); // 'my port', with the quotes
 */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** A device's text without the control characters that a terminal would obey. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, "");
}
