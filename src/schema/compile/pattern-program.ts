// A pattern as a nondeterministic program, and what one character does to the threads that run it.
import { type CharacterSet, codePointCount, hasCodePoint, wordCharacters } from "./character-sets";
import type { Anchor, Term } from "./pattern-parser";

type Instruction =
  | { kind: "match" }
  | { kind: "set"; set: CharacterSet; next: number }
  | { kind: "anchor"; anchor: Anchor; next: number }
  | { kind: "fork"; targets: number[] }
  | { kind: "lookahead"; body: number; negated: boolean; next: number };

/**
 * What the rest of the text has to do: satisfy any one of the clauses. A clause lists instructions from each of
 * which the rest must match or, written negative, must not. Only lookaheads make a clause longer than one.
 * So `[]` can never hold, and `[[]]` always does.
 */
export type Condition = readonly (readonly number[])[];

/** What comes before a position. */
export type Before = "start" | "word" | "other";

/** The code point that stands for the end of the text. */
export const endOfText = -1;

const maxInstructions = 10000;
const maxClauses = 2000;

export function tooComplex(): Error {
  return new Error('needs too large a table; anchor it with ^, and bound lengths with "maxLength", not large counts');
}

export class PatternProgram {
  /** Index 0 has no negative, so it is the one instruction that no clause names. */
  private readonly instructions: Instruction[] = [{ kind: "fork", targets: [] }];
  readonly sets = new Set<CharacterSet>();
  readonly start: Condition;
  seesWords = false;

  constructor(pattern: Term) {
    const skipped: Term = { kind: "repeat", term: { kind: "set", set: [0, codePointCount] }, min: 0, max: Infinity };
    this.start = [[this.emit(skipped, this.emit(pattern, this.add({ kind: "match" })))]];
  }

  private add(instruction: Instruction): number {
    if (this.instructions.length === maxInstructions) throw tooComplex();
    return this.instructions.push(instruction) - 1;
  }

  /** The entry of code that matches a term and goes on to `next`. */
  private emit(term: Term, next: number): number {
    switch (term.kind) {
      case "set":
        this.sets.add(term.set);
        return this.add({ ...term, next });
      case "anchor":
        this.seesWords ||= term.anchor === "b" || term.anchor === "B";
        if (this.seesWords) this.sets.add(wordCharacters);
        return this.add({ ...term, next });
      case "sequence":
        return term.terms.reduceRight((rest, part) => this.emit(part, rest), next);
      case "choice":
        return this.add({ kind: "fork", targets: term.terms.map((part) => this.emit(part, next)) });
      case "lookahead": {
        const body = this.emit(term.term, this.add({ kind: "match" }));
        return this.add({ kind: "lookahead", body, negated: term.negated, next });
      }
      case "repeat":
        return this.emitRepeat(term.term, term.min, term.max, next);
    }
  }

  private emitRepeat(term: Term, min: number, max: number, next: number): number {
    if (min > maxInstructions) throw tooComplex();
    let entry = next;
    if (max === Infinity) {
      const targets = [next];
      entry = this.add({ kind: "fork", targets });
      targets.push(this.emit(term, entry));
    } else {
      for (let count = min; count < max; count++) {
        entry = this.add({ kind: "fork", targets: [next, this.emit(term, entry)] });
      }
    }
    for (let count = 0; count < min; count++) entry = this.emit(term, entry);
    return entry;
  }

  /** What is left of a condition once a character has been read. */
  advance(condition: Condition, before: Before, code: number): Condition {
    const lone = condition.filter((clause) => clause.length === 1 && clause[0] > 0);
    const clauses = [...this.follow(lone.flat(), before, code, [])];
    for (const clause of condition) {
      if (clause.length === 1 && clause[0] > 0) continue;
      let all: Condition = [[]];
      for (const entry of clause) {
        const rest = this.follow([Math.abs(entry)], before, code, []);
        all = both(all, entry < 0 ? negate(rest) : rest);
      }
      clauses.push(...all);
    }
    return simplify(clauses);
  }

  /** Runs threads up to and over one character. `passed` holds the lookaheads on the way, to end empty loops. */
  private follow(entries: readonly number[], before: Before, code: number, passed: readonly number[]): Condition {
    const clauses: (readonly number[])[] = [];
    const reached = new Set(entries);
    for (const at of reached) {
      const instruction = this.instructions[at];
      if (instruction.kind === "match") return [[]];
      if (instruction.kind === "fork") for (const target of instruction.targets) reached.add(target);
      else if (instruction.kind === "set") {
        if (hasCodePoint(instruction.set, code)) clauses.push([instruction.next]);
      } else if (instruction.kind === "anchor") {
        if (holds(instruction.anchor, before, code)) reached.add(instruction.next);
      } else if (!passed.includes(at)) {
        const ahead = this.follow([instruction.body], before, code, []);
        const rest = this.follow([instruction.next], before, code, [...passed, at]);
        clauses.push(...both(instruction.negated ? negate(ahead) : ahead, rest));
      }
    }
    return clauses;
  }
}

function holds(anchor: Anchor, before: Before, code: number): boolean {
  if (anchor === "^") return before === "start";
  if (anchor === "$") return code === endOfText;
  return ((before === "word") !== hasCodePoint(wordCharacters, code)) === (anchor === "b");
}

function both(left: Condition, right: Condition): Condition {
  if (left.length * right.length > maxClauses) throw tooComplex();
  return simplify(left.flatMap((one) => right.map((other) => [...new Set([...one, ...other])].sort((a, b) => a - b))));
}

function negate(condition: Condition): Condition {
  const opposites = condition.map((clause) => clause.map((entry) => [-entry]));
  return opposites.reduce(both, [[]]);
}

/** Drops repeated and impossible clauses and orders the others, so that equal conditions read the same. */
function simplify(condition: Condition): Condition {
  if (condition.some((clause) => clause.length === 0)) return [[]];
  const possible = condition.filter((clause) => !clause.some((entry) => clause.includes(-entry)));
  const byText = new Map(possible.map((clause) => [clause.join(), clause]));
  return [...byText.keys()].sort().map((text) => byText.get(text)!);
}
