// Makes a pattern into a deterministic automaton, so that the device matches in linear time and constant memory.
import { accepted, type Automaton, firstState, maxColumns, rejected, tableOffset } from "../keywords/pattern";
import type { CharacterSet, PropertyExpander } from "./character-sets";
import { codePointCount, hasCodePoint, wordCharacters } from "./character-sets";
import { parsePattern } from "./pattern-parser";
import { type Before, type Condition, endOfText, PatternProgram, tooComplex } from "./pattern-program";

/** At about 40 bytes a state, the largest table takes some 80 KB of flash. */
const maxStates = 2048;

export function buildAutomaton(source: string, expandProperty?: PropertyExpander): Automaton {
  const program = new PatternProgram(parsePattern(source, expandProperty));
  const { samples, ascii, ranges } = groupCharacters([...program.sets]);
  return { source, ascii, ranges, rows: withoutDeadEnds(explore(program, samples)).map(toTable) };
}

function toTable(numbers: readonly number[]): string {
  return numbers.map((number) => String.fromCharCode(number + tableOffset)).join("");
}

/** Gives characters that belong to the same sets one column, with a sample character for each column. */
function groupCharacters(sets: readonly CharacterSet[]): { samples: number[]; ascii: string; ranges: number[] } {
  const starts = new Set([...Array(129).keys(), ...sets.flat()]);
  starts.delete(codePointCount);
  const columns = new Map<string, number>();
  const samples = [endOfText];
  const ascii: number[] = [];
  const ranges: number[] = [];
  for (const code of [...starts].sort((left, right) => left - right)) {
    const membership = sets.map((set) => Number(hasCodePoint(set, code))).join("");
    const column = columns.get(membership) ?? samples.push(code) - 1;
    if (column === maxColumns) throw tooComplex();
    columns.set(membership, column);
    if (code < 128) ascii.push(column);
    else if (ranges[ranges.length - 1] % maxColumns !== column) ranges.push(code * maxColumns + column);
  }
  return { samples, ascii: toTable(ascii), ranges };
}

/** The row of every state that some text reaches. */
function explore(program: PatternProgram, samples: readonly number[]): number[][] {
  const states: { condition: Condition; before: Before }[] = [{ condition: program.start, before: "start" }];
  const numbers = new Map<string, number>();

  function stateAfter(condition: Condition, code: number): number {
    if (code === endOfText) return condition.some((clause) => clause.every((entry) => entry < 0)) ? accepted : rejected;
    if (condition.length === 0) return rejected;
    if (condition[0].length === 0) return accepted;
    const before = program.seesWords && hasCodePoint(wordCharacters, code) ? "word" : "other";
    const identity = `${before} ${condition.join(" ")}`;
    if (!numbers.has(identity)) numbers.set(identity, firstState + states.push({ condition, before }) - 1);
    if (states.length > maxStates) throw tooComplex();
    return numbers.get(identity)!;
  }

  const rows: number[][] = [];
  for (const { condition, before } of states) {
    rows.push(samples.map((code) => stateAfter(program.advance(condition, before, code), code)));
  }
  return rows;
}

/** Rejects as soon as no match is possible, and not at the end of the text. */
function withoutDeadEnds(rows: readonly number[][]): number[][] {
  const alive = new Set([accepted]);
  for (let known = 0; known < alive.size;) {
    known = alive.size;
    for (let at = rows.length - 1; at >= 0; at--) {
      if (rows[at].some((state) => alive.has(state))) alive.add(at + firstState);
    }
  }
  return rows.map((row) => row.map((state) => (alive.has(state) ? state : rejected)));
}
