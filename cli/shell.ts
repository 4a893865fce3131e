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

/**
 * A peer's text on one line, with JSON's escapes for whatever could steer a terminal or reorder the line.
 *
 * @example escaped("a\nb"); // "a\\u000ab"
 */
export function escaped(text: string): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, escape);
}
