import type { Context } from "../../context";
import { missingCapability, outOfRoom } from "../../errors";
import { CALL_BYTES } from "../../limits";
import { handled, type Request } from "../../request";
import { MODERN } from "../../versions";
import { QUESTION_BYTES } from "../streams";
import type { Question } from "./question";
import { Round } from "./rounds";
import { ServerRequests } from "./server-requests";

type AskingRequest = Request & { round?: Round; askedKeys?: Map<string, number> };

/**
 * Puts a question to the client by whichever way its revision has. `missing` is the capability that the client would
 * need and lacks, if there is one.
 */
export function ask<Answer>(context: Context, question: Question, missing: string[] | undefined): Promise<Answer> {
  const { server, heldBytes } = context as AskingRequest;
  // A call that has not yet returned its promise is about to be counted too.
  if (!server.makeRoom(QUESTION_BYTES + (heldBytes ? 0 : CALL_BYTES))) return handled(Promise.reject(outOfRoom()));
  // More messages can be taken in before the job runs, and they must find this memory taken.
  server.hold(QUESTION_BYTES);
  // From a job of its own, since asking takes more of either stack than a handler may have left.
  const answer: Promise<Answer> = Promise.resolve().then(() => {
    server.hold(-QUESTION_BYTES);
    handled(answer);
    return put(context as AskingRequest, question, missing) as Answer;
  });
  return answer;
}

function put(request: AskingRequest, asked: Question, missing: string[] | undefined): unknown {
  const modern = request.protocolVersion === MODERN;
  if (missing !== undefined) {
    if (modern) throw missingCapability(missing.reduceRight((inner, name) => ({ [name]: inner }), {}));
    throw new Error(`The client does not support ${missing.join(" ")}`);
  }
  if (request.ended) throw new Error("The call has ended");
  // The same question asked again, in a loop say, is a new one.
  const times = ((request.askedKeys ??= new Map()).get(asked.key) ?? 0) + 1;
  request.askedKeys.set(asked.key, times);
  const question = times === 1 ? asked : { ...asked, key: `${asked.key}#${times}` };
  if (request.channel.ask) return request.channel.ask(question);
  if (modern) return (request.round ??= new Round(request)).ask(question);
  return request.server.service(ServerRequests).ask(request, question);
}

/** The path, if the client has not declared that capability. */
export function unless(context: Context, ...path: string[]): string[] | undefined {
  return context.clientDeclares(...path) ? undefined : path;
}
