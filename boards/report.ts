declare const console: { log(text: string): void };

/** Prints one of the board's own lines. `mcp-xs flash` reads them, and none may hold a secret. */
export function report(text: string): void {
  console.log(`mcp-xs: ${text}`);
}
