// The server's questions, as `inputRequests` or as an older server's own requests. Both go to `onRequest`.
import { describe, INTERNAL_ERROR, METHOD_NOT_FOUND, quote } from "../errors";
import { textOf, type Span } from "../json/cursor";
import { locate } from "../json/locate";
import { RawJson } from "../json/writer";
import { MODERN } from "../versions";
import { noRoom, OWN_CALL_BYTES, Share } from "./budget";
import type { Call } from "./call";
import { badReply, ClientError } from "./errors";
import { Exchange } from "./exchange";
import { mapIn, readObject, textIn, type JsonMap } from "./json";
import { plain } from "./plain";
import { Queue } from "./queue";
import type { Session } from "./session";
import type { ServerRequest } from "./types";

const MAX_ID_BYTES = 256;
const MAX_QUESTIONS = 16;
/** What a question that waits takes beyond its values. */
const QUESTION_BYTES = 768;

const UNKNOWN = Object.freeze({ error: Object.freeze({ code: METHOD_NOT_FOUND, message: "Method not found" }) });

const CAPABILITY_FOR: ReadonlyMap<string, string> = new Map([
  ["elicitation/create", "elicitation"],
  ["sampling/createMessage", "sampling"],
  ["roots/list", "roots"],
]);

function isTaken({ options, capabilities }: Session, method: string): boolean {
  const capability = CAPABILITY_FOR.get(method);
  return options.onRequest !== undefined && capability !== undefined && capabilities[capability] !== undefined;
}

async function askApp(session: Session, request: JsonMap | undefined): Promise<object> {
  const method = textIn(request, "method") ?? "";
  if (!isTaken(session, method)) {
    throw new ClientError(METHOD_NOT_FOUND, `The server asks for ${quote(method)}, which the client does not offer`);
  }
  const question = { method, params: plain(mapIn(request, "params") ?? new Map()) } as ServerRequest;
  const result = await session.options.onRequest!(question);
  if (typeof result !== "object" || result === null) throw new TypeError("onRequest must return an object");
  return result;
}

/** The `inputResponses` for these `inputRequests`. */
export async function answerAll(call: Call, requests: JsonMap): Promise<Map<string, object>> {
  if (requests.size > MAX_QUESTIONS) throw badReply(`it has over ${MAX_QUESTIONS} questions`);
  const answers = new Map<string, object>();
  call.pause();
  try {
    for (const key of requests.keys()) {
      answers.set(key, await call.until(() => askApp(call.budget, mapIn(requests, key))));
    }
    return answers;
  } finally {
    call.resume();
  }
}

/** Answers an older server's request, in its turn. Throws if it is malformed, or if too many wait. */
export function takeRequest(session: Session, message: Span): void {
  if (session.version === MODERN) throw badReply(`it is a request, which no server of ${MODERN} may send`);
  const share = new Share(session);
  try {
    const request = readObject(message, share);
    const written = locate(message, ["id"])!;
    if (typeof request.get("id") === "object" || written.end - written.start > MAX_ID_BYTES) {
      throw badReply(`"id" must be a number or a string of at most ${MAX_ID_BYTES} bytes`);
    }
    const id = textOf(written);
    const method = textIn(request, "method") ?? "";
    if (isTaken(session, method)) return queueQuestion(session, id, request, share);
    respond(session, id, method === "ping" ? { result: session.withMeta({}) } : UNKNOWN);
    share.count(0);
  } catch (thrown) {
    share.count(0);
    throw thrown;
  }
}

function queueQuestion(session: Session, id: string, request: JsonMap, share: Share): void {
  const { era } = session;
  share.count(share.heldBytes + QUESTION_BYTES);
  // Asking is work of the client's own, which may overdraw by that much.
  if (session.freeBytes < (session.asked ? -OWN_CALL_BYTES : 0)) throw noRoom();
  (session.questions ??= new Queue()).add(async () => {
    try {
      // There may be no room to ask while the last answer is on its way.
      await session.outbox?.idle;
      const outcome = era === session.era && !session.closing && (await outcomeOf(session, id, request));
      if (outcome) respond(session, id, outcome);
    } catch (thrown) {
      session.log("An answer was not sent", thrown);
    }
    share.count(0);
  });
}

/** Undefined if the server no longer waits. */
async function outcomeOf(session: Session, id: string, request: JsonMap): Promise<object | undefined> {
  try {
    const result = await session.waitForUser((call) => ((session.asked = { id, call }), askApp(session, request)));
    return { result: session.withMeta(result) };
  } catch (thrown) {
    if (session.asked?.call.error) return undefined;
    return { error: { code: INTERNAL_ERROR, message: describe(thrown) } };
  } finally {
    session.asked = undefined;
  }
}

function respond(session: Session, id: string, outcome: object): void {
  session.enqueue((call) =>
    Exchange.send(call, { message: { id: new RawJson(id), ...outcome }, version: session.version }),
  );
}
