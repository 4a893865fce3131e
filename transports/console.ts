/** Makes the global `console` hand each entry to `write`, without a line ending. */
export function installConsole(write: (text: string) => void): void {
  const log = (...parts: unknown[]): void => write(parts.map(String).join(" "));
  Object.assign(globalThis, { console: { log, info: log, debug: log, warn: log, error: log } });
}
