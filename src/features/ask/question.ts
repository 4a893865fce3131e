import { parseNames } from "../../engine";
import { describe, invalidParams } from "../../errors";
import { textOf, type Span } from "../../json/cursor";
import type { Fields, Message } from "../../message";
import { readValue, type Schema } from "../../schema/index";

/** A request to the client, however it gets there. */
export interface Question {
  /** Unique within its call. */
  readonly key: string;
  readonly method: string;
  readonly params: Fields;
  /** The answer for the handler, from the client's result within a message. Throws if it is not a valid one. */
  read(result: Span, message: Message): unknown;
}

/** Checks a part of a client's result against a schema, and returns it as a handler gets it. */
export function readAnswer(span: Span, message: Message, schema: Schema, what: string): unknown {
  const value = schema.exact ? message.readSpan(span) : parseNames(textOf(span), schema.names);
  try {
    return readValue(schema, value);
  } catch (violation) {
    throw invalidParams(`the answer to ${what} is not valid: ${describe(violation)}`);
  }
}
