import type { Context } from "../../context";
import type { Span } from "../../json/cursor";
import type { Message } from "../../message";
import { compileSchema } from "../../schema/index";
import { ask, unless } from "./ask";
import { readAnswer } from "./question";

export interface Root {
  readonly uri: string;
  readonly name?: string;
}

const SCHEMA = compileSchema(
  {
    type: "object",
    properties: {
      roots: {
        type: "array",
        items: { type: "object", properties: { uri: { type: "string" }, name: { type: "string" } }, required: ["uri"] },
      },
    },
    required: ["roots"],
  },
  "listRoots",
);

/**
 * Asks which folders the client is working in.
 *
 * @example const [first] = await listRoots(context);
 */
export function listRoots(context: Context, name = "roots"): Promise<readonly Root[]> {
  return ask(context, { key: name, method: "roots/list", params: {}, read }, unless(context, "roots"));
}

function read(result: Span, from: Message): readonly Root[] {
  return (readAnswer(result, from, SCHEMA, "roots/list") as { roots: Root[] }).roots;
}
