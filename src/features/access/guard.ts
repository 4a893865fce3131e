import { encodeText } from "../../engine";
import type { Extension } from "../../extension";
import { deepFreeze } from "../../freeze";
import { readOpenJson } from "../../json/read";
import { RawJson } from "../../json/writer";
import type { Fields } from "../../message";
import type { Request, Result } from "../../request";
import type { ServeOptions } from "../../serve";
import type { Server } from "../../server";
import { checkOptions, checkSingle } from "../../options";
import { RANK } from "./ranks";
import { LEAST_SECRET_CHARS, Redactor } from "./redactor";
import { capped, tooLarge } from "./size-cap";

export interface GuardOptions {
  /** The most bytes of JSON in a handler's result. The default is a megabyte. */
  readonly maxResultBytes?: number;
  /** What to redact, besides the tokens, the Wi-Fi password and the broker's password. */
  readonly secrets?: readonly string[];
}

/**
 * Caps the size of results, and redacts secrets from results, errors, notifications and logs.
 *
 * @example defineServer({ name, version, tools, extensions: [guard({ maxResultBytes: 16_384 })] });
 */
export function guard(options: GuardOptions = {}): Extension {
  checkOptions("guard", options, ["maxResultBytes"], ["secrets"]);
  const { maxResultBytes = 1 << 20, secrets = Object.freeze([]) } = deepFreeze(options);
  if (!Array.isArray(secrets)) throw new Error("guard: secrets must be a list");
  checkSecrets(secrets);
  return deepFreeze({
    rank: RANK.guard,
    heapBytes: (given) => bytesFor([...secretsIn(given), ...secrets]),
    check: (app) => checkSingle(app, "guard", (extension) => extension.checkSecrets === checkGiven),
    checkSecrets: checkGiven,
    prepare: (server, given) => prepare(server, given, secrets),
    shape: (request, result) => shape(request, result, maxResultBytes),
  });
}

function checkSecrets(secrets: readonly unknown[]): void {
  if (secrets.every((secret) => typeof secret === "string" && secret.length >= LEAST_SECRET_CHARS)) return;
  throw new Error(`guard() can redact only tokens, passwords and secrets of ${LEAST_SECRET_CHARS} characters or more`);
}

/** Each secret is kept in several forms, and the start of a stream is read ahead. */
function bytesFor(secrets: readonly string[]): number {
  return secrets.reduce((bytes, { length }) => bytes + 192 + length * 5, 2048);
}

function checkGiven(options: ServeOptions): void {
  checkSecrets(secretsIn(options));
}

function secretsIn({ token, agentTokens = {}, secrets = [], transports }: ServeOptions): string[] {
  const all = [token, ...Object.values(agentTokens), ...secrets, ...transports.map(({ secret }) => secret)];
  return all.filter((secret) => secret) as string[];
}

function prepare(server: Server, options: ServeOptions, own: readonly string[]): void {
  const { log } = options;
  const given = [...secretsIn(options), ...own];
  if (given.length === 0) return;
  const redactor = (server.guard = new Redactor(given, server.limits.pieceChars));
  if (log) server.log = (line) => log(redactor.redact(line));
}

function shape(request: Request, result: Result, most: number): Result {
  const { server } = request;
  if (typeof result === "string") {
    if (result.length * 4 > most && encodeText(result).byteLength > most) throw tooLarge(most);
    return (server.guard as Redactor | undefined)?.holdsSecret(result) ? fieldsOf(result) : result;
  }
  // It holds the client's own answers, under a signature that any change would break.
  if (result.resultType === "input_required" && typeof result.requestState === "string")
    return { ...result, requestState: new RawJson(JSON.stringify(result.requestState)) };
  return request.target === undefined ? result : capped(request, result, most);
}

/** A short tool result as values again, for the writer to redact. */
function fieldsOf(members: string): Fields {
  const buffer = encodeText(`{${members}}`);
  const span = { buffer, start: 0, end: buffer.byteLength, values: 0 };
  const result = readOpenJson(span, Infinity, span) as Map<string, unknown>;
  return { content: result.get("content"), structuredContent: result.get("structuredContent") };
}
