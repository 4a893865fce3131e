import { encodeBase64, encodeText } from "../../engine";
import { isBytes, isStream, StringPieces } from "../../json/strings";
import { JsonWriter } from "../../json/writer";
import type { Fields } from "../../message";
import type { Guard } from "../../server";
import { hasMembers, OpenStream } from "./results";

const REDACTED = "[redacted]";

/** Replacing a shorter one would maim ordinary text. */
export const LEAST_SECRET_CHARS = 8;

/** Words of the protocol that someone may have for a password. Alone in a string, they are taken for the protocol's. */
const PROTOCOL_WORDS: readonly string[] = Object.freeze([
  ...["complete", "completion", "contents", "description", "messages", "progress", "resource", "resources"],
  ...["assistant", "notifications", "capabilities", "properties", "required", "instructions", "cancelled"],
]);

/** Finds secrets in text: as they are, as JSON escapes them, and within base64. */
export class Redactor implements Guard {
  declare readonly longest: number;
  declare private readonly pieceChars: number;
  declare private readonly shortest: number;
  declare private readonly texts: string[];
  declare private readonly encodings: string[];

  constructor(secrets: readonly string[], pieceChars: number) {
    // JSON within a text is escaped twice in a short result, which is searched as it will be sent.
    const escaped = secrets.flatMap((secret) => [escape(secret), escape(escape(secret))]);
    // One secret may hold another.
    this.texts = [...new Set([...secrets, ...escaped])].sort(longerFirst);
    this.encodings = secrets.flatMap((secret) => [0, 1, 2].map((offset) => base64Within(secret, offset)));
    this.encodings.sort(longerFirst);
    const lengths = [...this.texts, ...this.encodings].map(({ length }) => length);
    this.shortest = Math.min(...lengths);
    this.longest = Math.max(0, ...lengths);
    this.pieceChars = pieceChars;
  }

  holdsSecret(text: string): boolean {
    if (text.length < this.shortest) return false;
    const { texts, encodings } = this;
    for (let at = texts.length; at-- > 0;) if (text.includes(texts[at])) return true;
    for (let at = encodings.length; at-- > 0;) if (text.includes(encodings[at])) return true;
    return false;
  }

  redact(text: string): string {
    return this.holdsSecret(text) && !PROTOCOL_WORDS.includes(text) ? this.replaceIn(text) : text;
  }

  replaceIn(text: string): string {
    const { texts, encodings } = this;
    for (let at = 0; at < texts.length; at++) text = text.replaceAll(texts[at], REDACTED);
    // Zero bytes take its place, so that the base64 stays whole.
    for (let at = 0; at < encodings.length; at++)
      text = text.replaceAll(encodings[at], "A".repeat(encodings[at].length));
    return text;
  }

  /** The end of the secret that a cut here would part, or else the cut itself. */
  pastSecret(text: string, cut: number): number {
    let end = cut;
    for (const secret of [...this.texts, ...this.encodings]) {
      const at = text.indexOf(secret, Math.max(0, cut - secret.length + 1));
      if (at >= 0 && at < cut) end = Math.max(end, at + secret.length);
    }
    return end;
  }

  streamOf(pieces: Iterator<string>): OpenStream {
    return new RedactedStream(pieces, this);
  }

  writerOf(value: unknown): JsonWriter {
    return new RedactingWriter(value, this.pieceChars, this);
  }
}

function escape(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

function longerFirst(one: string, other: string): number {
  return other.length - one.length;
}

/** The characters of base64 that depend on the secret alone, when it begins this far into a group of three bytes. */
function base64Within(secret: string, offset: number): string {
  const bytes = new Uint8Array(encodeText(" ".repeat(offset) + secret));
  return encodeBase64(bytes).slice(Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3));
}

/** Holds the end of each piece back as it is, since a secret may go on in the next, or be the start of a longer one. */
class RedactedStream extends OpenStream {
  declare private readonly redactor: Redactor;

  constructor(pieces: Iterator<string>, redactor: Redactor) {
    super("", pieces);
    this.redactor = redactor;
  }

  override next(): IteratorResult<string> {
    const { redactor } = this;
    const { done, value } = this.rest.next();
    if (done && this.start === "") return { done, value };
    const text = done ? this.start : this.start + value;
    const found = redactor.holdsSecret(text);
    let cut = done ? text.length : Math.max(0, text.length - redactor.longest + 1);
    if (found) cut = redactor.pastSecret(text, cut);
    this.start = text.slice(cut);
    return { done: false, value: found ? redactor.replaceIn(text.slice(0, cut)) : text.slice(0, cut) };
  }
}

/** It redacts values and not their JSON, which a secret made of digits or punctuation could break. */
class RedactingWriter extends JsonWriter {
  declare private readonly redactor: Redactor;

  constructor(value: unknown, pieceChars: number, redactor: Redactor) {
    super(value, pieceChars);
    this.redactor = redactor;
  }

  protected override begin(value: unknown): string | undefined {
    const { redactor, size } = this;
    if (typeof value === "number") return super.begin(redactor.holdsSecret(`${value}`) ? REDACTED : value);
    if (typeof value === "string" && value.length <= size) return super.begin(redactor.redact(value));
    const unseen = isStream(value) ? !(value as OpenStream).redacted : isBytes(value);
    const inPieces = typeof value === "string" ? redactor.holdsSecret(value) : unseen;
    return super.begin(inPieces ? redactor.streamOf(new StringPieces(value as string, size, false)) : value);
  }

  protected override whole(value: object): string | undefined {
    const json = super.whole(value);
    return json !== undefined && this.redactor.holdsSecret(json) ? undefined : json;
  }

  protected override openObject(value: object): string {
    const { redactor } = this;
    const isMap = value instanceof Map;
    if (!isMap && !hasMembers(value)) return super.openObject(value);
    const names: unknown[] = isMap ? [...Map.prototype.keys.call(value)] : Object.keys(value);
    let at = names.length;
    while (at > 0 && !redactor.holdsSecret(`${names[at - 1]}`)) at--;
    if (at === 0) return super.openObject(value);
    const renamed = new Map<string, unknown>();
    for (const name of names) {
      const member = isMap ? Map.prototype.get.call(value, name) : (value as Fields)[name as string];
      renamed.set(redactor.redact(`${name}`), member);
    }
    return super.openObject(renamed);
  }
}
