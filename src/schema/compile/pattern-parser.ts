// ECMA-262 patterns, read as with the `u` flag. As without it, any punctuation may be escaped, as in `\-` or `\_`.
// An error's message continues the sentence "the pattern …".
import {
  type CharacterSet,
  complement,
  digits,
  lineEnds,
  type PropertyExpander,
  spaces,
  union,
  wordCharacters,
} from "./character-sets";
import { isSpelledWith } from "../../spelling";

export type Anchor = "^" | "$" | "b" | "B";

export type Term =
  | { kind: "set"; set: CharacterSet }
  | { kind: "anchor"; anchor: Anchor }
  | { kind: "sequence" | "choice"; terms: Term[] }
  | { kind: "repeat"; term: Term; min: number; max: number }
  | { kind: "lookahead"; term: Term; negated: boolean };

export function parsePattern(source: string, expandProperty: PropertyExpander | undefined): Term {
  return new PatternParser(source, expandProperty).parse();
}

class PatternParser {
  private readonly characters: string[];
  private readonly expandProperty: PropertyExpander | undefined;
  private at = 0;

  constructor(source: string, expandProperty: PropertyExpander | undefined) {
    this.characters = Array.from(source);
    this.expandProperty = expandProperty;
  }

  parse(): Term {
    const term = this.choice();
    if (this.take(")")) throw new Error('has a ")" that closes nothing');
    return term;
  }

  private sees(text: string): boolean {
    return this.characters.slice(this.at, this.at + text.length).join("") === text;
  }

  private take(text: string): boolean {
    if (!this.sees(text)) return false;
    this.at += text.length;
    return true;
  }

  private next(): string {
    if (this.at === this.characters.length) throw new Error("ends too early");
    return this.characters[this.at++];
  }

  private until(end: string): string {
    let text = "";
    while (!this.take(end)) text += this.next();
    return text;
  }

  private choice(): Term {
    const alternatives: Term[] = [];
    do {
      const terms: Term[] = [];
      while (this.at < this.characters.length && !this.sees("|") && !this.sees(")")) {
        terms.push(this.assertion() ?? this.repeated(this.atom()));
      }
      alternatives.push({ kind: "sequence", terms });
    } while (this.take("|"));
    return { kind: "choice", terms: alternatives };
  }

  private assertion(): Term | undefined {
    for (const anchor of ["^", "$"] as const) if (this.take(anchor)) return { kind: "anchor", anchor };
    for (const anchor of ["b", "B"] as const) if (this.take(`\\${anchor}`)) return { kind: "anchor", anchor };
    if (this.sees("(?<=") || this.sees("(?<!")) throw new Error("has a lookbehind, which is not supported");
    const negated = this.take("(?!");
    return negated || this.take("(?=") ? { kind: "lookahead", term: this.group(), negated } : undefined;
  }

  private group(): Term {
    const term = this.choice();
    if (!this.take(")")) throw new Error('lacks a ")"');
    return term;
  }

  private atom(): Term {
    const character = this.next();
    if (character === "(") {
      if (this.take("?<")) this.until(">");
      else if (this.take("?") && !this.take(":")) throw new Error("has flags in a group, which are not supported");
      return this.group();
    }
    if ("*+?{".includes(character)) throw new Error(`has a "${character}" with nothing to repeat`);
    if (character === ".") return { kind: "set", set: complement(lineEnds) };
    return { kind: "set", set: character === "[" ? this.characterClass() : toSet(this.character(character)) };
  }

  private repeated(term: Term): Term {
    let min = 0;
    let max = Infinity;
    if (this.take("+")) min = 1;
    else if (this.take("?")) max = 1;
    else if (this.take("{")) {
      const counts = this.until("}").split(",");
      min = toNumber(counts[0], 10);
      if (counts[1] !== "") max = toNumber(counts[1] ?? counts[0], 10);
      if (counts.length > 2 || !(min <= max)) throw new Error(`has a bad count, {${counts.join()}}`);
    } else if (!this.take("*")) return term;
    // Laziness changes which text matches, not whether any does.
    this.take("?");
    return { kind: "repeat", term, min, max };
  }

  private characterClass(): CharacterSet {
    const negated = this.take("^");
    const sets: CharacterSet[] = [];
    while (!this.take("]")) {
      const first = this.character(this.next());
      if (typeof first === "number" && !this.sees("-]") && this.take("-")) {
        const last = this.character(this.next());
        if (typeof last !== "number" || last < first) throw new Error("has a range that is out of order");
        sets.push([first, last + 1]);
      } else sets.push(toSet(first));
    }
    return negated ? complement(union(sets)) : union(sets);
  }

  /** The code point or the set that begins with a character just read. */
  private character(first: string): number | CharacterSet {
    if (first !== "\\") return first.codePointAt(0)!;
    const letter = this.next();
    if (!isSpelledWith(letter, "")) return letter.codePointAt(0)!;
    const lower = letter.toLowerCase();
    const set = lower === "p" ? this.property() : [digits, wordCharacters, spaces]["dws".indexOf(lower)];
    if (set) return letter === lower ? set : complement(set);
    if ("k123456789".includes(letter)) throw new Error("has a backreference, which cannot be matched in linear time");
    const code = this.escapedCode(letter);
    if (!(code <= 0x10ffff)) throw new Error(`has a bad escape, \\${letter}`);
    return code;
  }

  private escapedCode(letter: string): number {
    if ("btnvfr".includes(letter)) return 8 + "btnvfr".indexOf(letter);
    if (letter === "0") return toNumber(this.characters[this.at] ?? "", 10) >= 0 ? NaN : 0;
    if (letter === "x") return this.hex(2);
    if (letter === "c") {
      const position = toNumber(this.next(), 36) - 9;
      return position > 0 ? position : NaN;
    }
    if (letter !== "u") return NaN;
    if (this.take("{")) return toNumber(this.until("}"), 16);
    const lead = this.hex(4);
    const trail = this.sees("\\u") ? toNumber(this.characters.slice(this.at + 2, this.at + 6).join(""), 16) : 0;
    if (lead >> 10 !== 0xd800 >> 10 || trail >> 10 !== 0xdc00 >> 10) return lead;
    this.at += 6;
    return 0x10000 + ((lead & 0x3ff) << 10) + (trail & 0x3ff);
  }

  private hex(count: number): number {
    return toNumber(Array.from({ length: count }, () => this.next()).join(""), 16);
  }

  private property(): CharacterSet {
    if (!this.take("{")) throw new Error("has a \\p without {…}");
    const name = this.until("}");
    if (!this.expandProperty) {
      const remedy = "list the characters, as in [A-Za-z], or build with the mcp-xs command, which expands it";
      throw new Error(`has \\p{${name}}, for which XS has no tables; ${remedy}`);
    }
    const set = this.expandProperty(name);
    if (!set) throw new Error(`has \\p{${name}}, which is no Unicode property`);
    return set;
  }
}

function toSet(characters: number | CharacterSet): CharacterSet {
  return typeof characters === "number" ? [characters, characters + 1] : characters;
}

/** NaN unless the text is all digits. */
function toNumber(text: string, radix: number): number {
  return Array.from(text).every((digit) => parseInt(digit, radix) >= 0) ? parseInt(text, radix) : NaN;
}
