import type { Context } from "../../context";
import { checkDefinition } from "../../definition";
import { encodeText } from "../../engine";
import { invalidParams } from "../../errors";
import { deepFreeze } from "../../freeze";
import { textOf, type Span } from "../../json/cursor";
import { locate } from "../../json/locate";
import { RawJson, toJson } from "../../json/writer";
import { isFields, type Fields, type Message } from "../../message";
import { compileSchema, type FromSchema, type JsonSchema, type Schema } from "../../schema/index";
import { randomHex } from "../../session";
import { MODERN } from "../../versions";
import { ask, unless } from "./ask";
import { readAnswer } from "./question";

export interface FormDefinition<Requested extends JsonSchema> {
  /** Tells this form's answer from others within a call. */
  readonly name: string;
  /** What to say to the user, unless `elicit` is given a message. */
  readonly message?: string;
  /** A flat object of strings, numbers, booleans and choices. */
  readonly requestedSchema: Requested;
}

export interface Form<Content> {
  readonly name: string;
  readonly message: string;
  readonly json: string;
  readonly schema: Schema;
  /** Only a type. */
  readonly content?: Content;
}

export type Answer<Content> =
  | { readonly action: "accept"; readonly content: Content }
  | { readonly action: "decline" | "cancel"; readonly content?: undefined };

const FIELD_TYPES: readonly unknown[] = Object.freeze(["string", "number", "integer", "boolean", "array"]);

/**
 * Declares a form for `elicit`. Like a tool it is made when the app loads, so that its schema is prepared then.
 *
 * @example
 * const confirm = form({
 *   name: "confirm",
 *   requestedSchema: { type: "object", properties: { ok: { type: "boolean" } }, required: ["ok"] },
 * });
 */
export function form<const Requested extends JsonSchema>(
  definition: FormDefinition<Requested>,
): Form<FromSchema<Requested>> {
  const { name, message = name, requestedSchema } = definition;
  const owner = `form "${name}"`;
  checkDefinition(owner, definition, { name: "string", requestedSchema: "object" }, ["message"]);
  const { type, properties } = requestedSchema as Fields;
  const flat =
    isFields(properties) && Object.values(properties).every((field) => FIELD_TYPES.includes((field as Fields).type));
  if (type !== "object" || !flat) {
    throw new Error(
      `${owner}: requestedSchema must be an object whose properties are of type ${FIELD_TYPES.join(", ")}`,
    );
  }
  const schema = compileSchema(requestedSchema, `${owner}: requestedSchema`);
  deepFreeze(definition);
  return Object.freeze({ name, message, json: toJson(requestedSchema), schema });
}

/**
 * Asks the user to fill in a form. What was accepted has been checked against the form's schema.
 *
 * @example const { content } = await elicit(context, confirm, "Open the roof?");
 */
export function elicit<Content>(
  context: Context,
  form: Form<Content>,
  message = form.message,
): Promise<Answer<Content>> {
  const params = { message, requestedSchema: new RawJson(form.json) };
  const read = (result: Span, from: Message): Answer<unknown> => {
    const action = actionOf(result, form.name);
    if (action !== "accept") return { action };
    return {
      action,
      content: readAnswer(locate(result, ["content"]) ?? nothing(), from, form.schema, `"${form.name}"`),
    };
  };
  // A client that names no mode has forms.
  const urlOnly = context.clientDeclares("elicitation", "url") ? unless(context, "elicitation", "form") : undefined;
  const missing = unless(context, "elicitation") ?? urlOnly;
  return ask(context, { key: form.name, method: "elicitation/create", params, read }, missing);
}

/**
 * Asks the user to open a page, for what must not pass through the client, such as a password.
 *
 * @example const { action } = await elicitUrl(context, { url: "https://example.com/pair", message: "Pair the lock" });
 */
export function elicitUrl(
  context: Context,
  { url, message, name = "url" }: { readonly url: string; readonly message: string; readonly name?: string },
): Promise<{ readonly action: Answer<never>["action"] }> {
  const elicitationId = context.protocolVersion === MODERN ? undefined : randomHex(20);
  const params = { mode: "url", url, message, elicitationId };
  const read = (result: Span): object => ({ action: actionOf(result, name) });
  return ask(context, { key: name, method: "elicitation/create", params, read }, unless(context, "elicitation", "url"));
}

function actionOf(result: Span, name: string): Answer<never>["action"] {
  const span = locate(result, ["action"]);
  const written = span !== undefined && span.end - span.start < 16 ? textOf(span) : "";
  for (const action of ["accept", "decline", "cancel"] as const) if (written === `"${action}"`) return action;
  throw invalidParams(`the answer to "${name}" needs an action of "accept", "decline" or "cancel"`);
}

function nothing(): Span {
  return { buffer: encodeText("{}"), start: 0, end: 2 };
}
