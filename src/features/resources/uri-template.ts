// URI templates (RFC 6570), read backwards: from a URI to its variables, in one pass and without a RegExp.
import { decodeText, encodeText } from "../../engine";

/** A template: `literals[0]`, `names[0]`, `literals[1]` and so on, then the query. */
export interface UriTemplate {
  readonly literals: readonly string[];
  readonly names: readonly string[];
  /** The index of the one variable that may hold slashes, or the count of variables if there is none. */
  readonly reserved: number;
  readonly query: readonly string[];
}

type Split<List extends string> = List extends `${infer First},${infer Rest}` ? First | Split<Rest> : List;

type Of<Expression extends string> = Expression extends `?${infer Names}`
  ? { [Name in Split<Names>]?: string }
  : Expression extends `${"+" | "/" | "."}${infer Name}`
    ? Record<Name, string>
    : Record<Expression, string>;

/** The variables of a template, as a type. */
export type Variables<Template extends string> = string extends Template
  ? Record<string, string>
  : Template extends `${string}{${infer Expression}}${infer Rest}`
    ? Of<Expression> & Variables<Rest>
    : unknown;

const NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
const MAX_QUERY_PAIRS = 32;
const PERCENT = 0x25;

export function parseTemplate(source: string, owner: string): UriTemplate {
  const mistake = (reason: string): Error => new Error(`${owner}: ${reason}`);
  const [first, ...expressions] = source.split("{");
  if (first.includes("}")) throw mistake("its braces do not pair up");
  const literals = [first];
  const names: string[] = [];
  let query: string[] = [];
  let reserved = -1;
  for (const piece of expressions) {
    const [expression, literal, extra] = piece.split("}");
    if (literal === undefined || extra !== undefined) throw mistake("its braces do not pair up");
    const operator = "+/.?".includes(expression[0]) ? expression[0] : "";
    const own = expression.slice(operator.length).split(",");
    const plain = own.every((name) => name !== "" && [...name].every((letter) => NAME_CHARACTERS.includes(letter)));
    if (!plain || (own.length > 1 && operator !== "?")) {
      throw mistake(`{${expression}} is not one of {name}, {+name}, {/name}, {.name} and {?name,name}`);
    }
    if (query.length || (operator === "?" && literal !== "")) throw mistake("{?...} must come last");
    if (operator === "?") {
      query = own;
      continue;
    }
    if (operator === "+" && reserved >= 0) throw mistake("with two {+...} a URI could be read in two ways");
    if (operator === "+") reserved = names.length;
    else literals[names.length] += operator;
    if (names.length && literals[names.length] === "") throw mistake(`something must come before {${expression}}`);
    names.push(own[0]);
    literals.push(literal);
  }
  if (new Set([...names, ...query]).size < names.length + query.length) throw mistake("a variable appears twice");
  return { literals, names, reserved: reserved < 0 ? names.length : reserved, query };
}

/** The decoded variables, if the URI fits the template. */
export function matchTemplate(template: UriTemplate, uri: string): Record<string, string> | undefined {
  if (!uri.startsWith(template.literals[0])) return undefined;
  const mark = template.query.length ? uri.indexOf("?") : -1;
  const values = matchPath(template, mark < 0 ? uri : uri.slice(0, mark));
  if (values === undefined) return undefined;
  const variables: Record<string, string> = {};
  try {
    for (let at = 0; at < values.length; at++) variables[template.names[at]] = percentDecode(values[at]);
    if (mark < 0) return variables;
    const pairs = uri.slice(mark + 1).split("&", MAX_QUERY_PAIRS + 1);
    if (pairs.length > MAX_QUERY_PAIRS) return undefined;
    for (const pair of pairs) {
      const name = template.query.find((known) => pair === known || pair.startsWith(`${known}=`));
      if (name !== undefined) variables[name] = percentDecode(pair.slice(name.length + 1));
    }
  } catch {
    return undefined;
  }
  return variables;
}

/** Throws unless the escapes spell UTF-8. XS's `decodeURIComponent` lets surrogates and overlong forms through. */
function percentDecode(text: string): string {
  if (!text.includes("%")) return text;
  // The space keeps a byte order mark from being dropped.
  const buffer = encodeText(` ${text}`);
  const bytes = new Uint8Array(buffer);
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] === PERCENT ? hexDigit(bytes[++at]) * 16 + hexDigit(bytes[++at]) : bytes[at];
    if (Number.isNaN(byte)) throw new URIError("bad escape");
    bytes[length++] = byte;
  }
  return decodeText(buffer, 0, length).slice(1);
}

function hexDigit(byte: number): number {
  return parseInt(String.fromCharCode(byte), 16);
}

/** Variables before the reserved one are cut off the front and those after it off the back. It takes what is left. */
function matchPath({ literals, names, reserved }: UriTemplate, path: string): string[] | undefined {
  const count = names.length;
  if (count === 0) return path === literals[0] ? [] : undefined;
  const end = path.length - literals[count].length;
  if (end < literals[0].length || !path.endsWith(literals[count])) return undefined;
  let rest = path.slice(literals[0].length, end);
  const middle = Math.min(reserved, count - 1);
  const values: string[] = [];
  for (let at = 0; at < middle; at++) {
    const cut = rest.indexOf(literals[at + 1], 1);
    if (cut < 0) return undefined;
    values[at] = rest.slice(0, cut);
    rest = rest.slice(cut + literals[at + 1].length);
  }
  for (let at = count - 1; at > middle; at--) {
    const cut = rest.lastIndexOf(literals[at], rest.length - literals[at].length - 1);
    if (cut < 0) return undefined;
    values[at] = rest.slice(cut + literals[at].length);
    rest = rest.slice(0, cut);
  }
  values[middle] = rest;
  for (let at = 0; at < count; at++) {
    const value = values[at];
    if (value === "" || (at !== reserved && (value.includes("/") || value.includes("?") || value.includes("#"))))
      return undefined;
  }
  return values;
}
