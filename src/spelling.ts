/** Whether a text has only ASCII letters, digits and these signs. */
export function isSpelledWith(text: string, signs: string): boolean {
  const allowed = `abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789${signs}`;
  for (const character of text) if (!allowed.includes(character)) return false;
  return true;
}

/** Whether a text is printable ASCII, spaces included. */
export function isPrintable(text: string): boolean {
  for (const character of text) if (character < " " || character > "~") return false;
  return true;
}

export function isHeaderName(name: unknown): name is string {
  return typeof name === "string" && name !== "" && isSpelledWith(name, "!#$%&'*+-.^_`|~");
}
