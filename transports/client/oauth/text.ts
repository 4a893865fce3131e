// The small formats of OAuth: forms, challenges and scopes.
import { bytesOf } from "../../../src/client/json";
import { encodeBase64 } from "../../../src/engine";

const MAX_FIELDS = 32;
const MAX_SCOPES = 64;
const MAX_SCOPE_BYTES = 1024;
/** Encoding can make a text three times as long. */
const MAX_FORM_CHARS = 4096;

export type Form = Readonly<Record<string, string | undefined>>;

export function encodeForm(form: Form): string {
  let text = "";
  for (const [name, value] of Object.entries(form)) {
    if (value === undefined) continue;
    text += `${text && "&"}${name}=${encodePart(value, MAX_FORM_CHARS - text.length)}`;
  }
  return text;
}

export function encodePart(value: string, most = MAX_FORM_CHARS >> 2): string {
  const encoded = encodeURIComponent(value);
  if (encoded.length > most) throw new Error("the issuer's names or tokens are too long to send back");
  return encoded;
}

/** Throws if it is malformed, or has a name twice. */
export function decodeForm(text: string): Map<string, string> {
  const form = new Map<string, string>();
  for (const pair of text.split("&", MAX_FIELDS)) {
    const [written] = pair.split("=", 1);
    const [name, value] = [written, pair.slice(written.length + 1)].map((part) =>
      decodeURIComponent(part.replaceAll("+", " ")),
    );
    if (form.has(name) && name !== "") throw new Error("the redirect has a parameter twice");
    form.set(name, value);
  }
  return form;
}

export function base64Url(buffer: ArrayBuffer): string {
  return encodeBase64(new Uint8Array(buffer)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** The parameters of the Bearer challenge in a WWW-Authenticate header, by their names in lower case. */
export function parseChallenge(header: string): Map<string, string> {
  const found = new Map<string, string>();
  let [scheme, name, word] = ["", "", ""];
  let [quoted, escaped, ended] = [false, false, false];
  for (const character of `${header},`) {
    if (escaped) [word, escaped] = [word + character, false];
    else if (quoted && character === "\\") escaped = true;
    else if (character === '"') quoted = !quoted;
    else if (quoted) word += character;
    else if (character === " " || character === "\t") ended = word !== "" && name === "";
    else if (character === "=" && name === "") [name, word, ended] = [word.toLowerCase(), "", false];
    else if (character === ",") {
      if (name === "" && word !== "") scheme = word.toLowerCase();
      else if (scheme === "bearer" && !found.has(name) && found.size < MAX_FIELDS) found.set(name, word);
      [name, word, ended] = ["", "", false];
    } else {
      // A word that no "=" follows names a scheme.
      if (ended) [scheme, word, ended] = [word.toLowerCase(), "", false];
      word += character;
    }
  }
  return found;
}

/** The scopes in any of these lists, each once. */
export function scopesIn(...lists: (string | undefined)[]): string[] {
  const scopes = lists.flatMap((list) => list?.split(" ", MAX_SCOPES + 1) ?? []).filter((scope) => scope !== "");
  const distinct = scopes.filter((scope, at) => scopes.indexOf(scope) === at);
  if (distinct.length > MAX_SCOPES || bytesOf(distinct.join(" ")) > MAX_SCOPE_BYTES) {
    throw new Error(`the server asks for over ${MAX_SCOPES} scopes, or over ${MAX_SCOPE_BYTES} bytes of them`);
  }
  return distinct;
}
