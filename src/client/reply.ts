import type { Call } from "./call";
import { badReply, httpError, serverError } from "./errors";
import type { Reply } from "./exchange";
import { mapIn, readObject, type JsonMap } from "./json";

/** The result in a reply, which now counts as the call's. Throws the error in it. */
export function resultOf(reply: Reply, call: Call): JsonMap {
  const { status } = reply;
  let message: JsonMap;
  try {
    message = readObject(reply, call);
  } catch (thrown) {
    throw status >= 300 ? httpError(status) : thrown;
  }
  const error = mapIn(message, "error");
  if (error) throw serverError(error, status);
  if (status >= 300) throw httpError(status);
  const result = mapIn(message, "result");
  if (result === undefined) throw badReply("it has neither a result nor an error");
  return result;
}
