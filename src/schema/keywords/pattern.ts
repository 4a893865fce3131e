// Runs the automaton that compile/automaton.ts makes of a pattern: one table look-up a character, and no memory.
import { charactersPerStep } from "../bounds";
import type { Keyword } from "../model";
import type { Run } from "../run";
import { fault } from "../violation";

/**
 * Characters that a pattern treats alike share a column; column 0 is the end of the text.
 * Tables of small numbers are strings, at a byte or two for each where an array takes 16.
 */
export interface Automaton {
  readonly source: string;
  /** The column of each ASCII character. */
  readonly ascii: string;
  /** The other characters, as ascending `firstCodePoint * maxColumns + column`. */
  readonly ranges: readonly number[];
  /** For each state from `firstState` on, the next state in each column. */
  readonly rows: readonly string[];
}

export const rejected = 0;
export const accepted = 1;
export const firstState = 2;
export const maxColumns = 1024;
/** Added to a number to make it a character of a table. */
export const tableOffset = 48;

export const pattern: Keyword<Automaton> = {
  test: (automaton, value, run) =>
    typeof value === "string" && !matches(automaton, value, run)
      ? fault("pattern", `must match ${automaton.source}`)
      : undefined,
};

export function matches(automaton: Automaton, text: string, run?: Run): boolean {
  if (run) run.steps -= text.length / charactersPerStep;
  let row = automaton.rows[0];
  // XS finds an index by scanning from the start of the string, but its iterator keeps its place.
  for (const character of text) {
    const code = character.codePointAt(0)!;
    const column = code < 128 ? automaton.ascii.charCodeAt(code) - tableOffset : columnOf(automaton.ranges, code);
    const state = row.charCodeAt(column) - tableOffset;
    if (state < firstState) return state === accepted;
    row = automaton.rows[state - firstState];
  }
  return row.charCodeAt(0) - tableOffset === accepted;
}

function columnOf(ranges: readonly number[], code: number): number {
  let low = 0;
  for (let high = ranges.length; high - low > 1;) {
    const middle = (low + high) >> 1;
    if (ranges[middle] < (code + 1) * maxColumns) low = middle;
    else high = middle;
  }
  return ranges[low] % maxColumns;
}
