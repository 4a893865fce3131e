import Time from "time";
import { Channel } from "../../channel";
import { encodeText } from "../../engine";
import { describe, INTERNAL_ERROR, outOfRoom } from "../../errors";
import { textOf, type Span } from "../../json/cursor";
import { locate } from "../../json/locate";
import { RawJson, toJson, type JsonWriter } from "../../json/writer";
import type { Fields } from "../../message";
import type { Request } from "../../request";
import { randomHex } from "../../session";
import type { Question } from "../ask/question";

export const TASK_CHANGED = "notifications/tasks";

const TASK_BYTES = 400;
const MAX_MESSAGE_CHARS = 120;

interface Waiting {
  readonly question: Question;
  readonly resolve: (answer: unknown) => void;
  readonly reject: (error: Error) => void;
}

/** A call that has outlived its request. It stands in for the call's channel, and keeps the reply for `tasks/get`. */
export class Task extends Channel {
  declare readonly id: string;
  declare readonly ttlMs: number;
  declare readonly createdTicks: number;
  /** The call, while it runs. */
  declare call: Request | undefined;
  /** Set once the client has seen how it ended, after which it may make room for another. */
  declare collected: boolean | undefined;
  declare heldBytes: number;
  declare private readonly pollIntervalMs: number;
  declare private readonly createdAt: number;
  declare private updatedAt: number;
  declare private ending: "completed" | "failed" | "cancelled" | undefined;
  declare private message: string | undefined;
  /** The JSON of the result or the error. */
  declare private outcome: string | undefined;
  declare private waiting: Waiting[] | undefined;

  constructor(call: Request, ttlMs: number, pollIntervalMs: number) {
    super(call.server, call.channel.transport);
    this.id = randomHex(32);
    this.caller = call.channel.caller;
    this.replyOnly = true;
    this.call = call;
    this.ttlMs = ttlMs;
    this.pollIntervalMs = pollIntervalMs;
    this.createdTicks = Time.ticks;
    this.createdAt = this.updatedAt = Date.now();
    this.server.hold((this.heldBytes = TASK_BYTES));
  }

  /** As `tasks/get` gives it, for a client that is about to get it. */
  report(): Fields {
    const { ending, outcome, waiting } = this;
    if (ending !== undefined) this.collected = true;
    const json = outcome === undefined ? undefined : new RawJson(outcome);
    const requests = waiting?.map(({ question: { key, method, params } }) => [key, { method, params }] as const);
    return {
      taskId: this.id,
      status: ending ?? (waiting ? "input_required" : "working"),
      statusMessage: this.message,
      createdAt: new Date(this.createdAt).toISOString(),
      lastUpdatedAt: new Date(this.updatedAt).toISOString(),
      ttlMs: this.ttlMs,
      pollIntervalMs: this.pollIntervalMs,
      inputRequests: requests && new Map(requests),
      result: ending === "completed" ? json : undefined,
      error: ending === "failed" ? json : undefined,
    };
  }

  override onProgress(progress: number, total: number | undefined, message: string | undefined): void {
    this.message = message?.slice(0, MAX_MESSAGE_CHARS) ?? (total === undefined ? `${progress}` : `${progress} of ${total}`);
    this.changed();
  }

  override ask(question: Question): Promise<unknown> {
    return new Promise((resolve, reject) => {
      (this.waiting ??= []).push({ question, resolve, reject });
      this.changed();
    });
  }

  /** Hands the handler the answers in `responses` that it waits for. Throws, taking none, if one is not valid. */
  answer(responses: Span, update: Request): void {
    const answered = (this.waiting ?? []).flatMap((waiting) => {
      const result = locate(responses, [waiting.question.key]);
      return result === undefined ? [] : [{ waiting, value: waiting.question.read(result, update) }];
    });
    if (answered.length === 0) return;
    if (!this.server.pendingCalls().charge(this.call!, update.weight)) throw outOfRoom();
    const rest = this.waiting!.filter((waiting) => !answered.some((other) => other.waiting === waiting));
    this.waiting = rest.length ? rest : undefined;
    for (const { waiting, value } of answered) waiting.resolve(value);
    this.changed();
  }

  /** Takes the call's reply. */
  override post(text: string, _status: number, rest?: JsonWriter): void {
    for (const { reject } of this.waiting ?? []) reject(new Error("The task has ended"));
    this.call = this.waiting = this.message = undefined;
    if (text === "") this.ending = "cancelled";
    else {
      try {
        this.keep(text, rest);
      } catch (thrown) {
        rest?.abandon();
        this.ending = "failed";
        this.outcome = toJson({ code: INTERNAL_ERROR, message: `The task ran, but ${describe(thrown)}` });
      }
      this.server.hold(this.outcome!.length);
      this.heldBytes += this.outcome!.length;
    }
    this.changed();
  }

  abort(): void {
    this.call?.cancel();
  }

  private keep(text: string, rest: JsonWriter | undefined): void {
    const { maxTaskBytes } = this.server.limits;
    const tooLarge = `its result is too large to keep (maxTaskBytes is ${maxTaskBytes})`;
    for (let bytes = 0; rest && !rest.done; ) {
      const piece = rest.next();
      bytes += encodeText(piece).byteLength;
      if (bytes > maxTaskBytes || !this.server.hasRoom(bytes * 2)) throw new RangeError(tooLarge);
      text += piece;
    }
    const buffer = encodeText(text);
    const reply = { buffer, start: 0, end: buffer.byteLength };
    const result = locate(reply, ["result"]);
    text = "";
    this.outcome = textOf(result ?? locate(reply, ["error"])!);
    this.ending = result ? "completed" : "failed";
  }

  private changed(): void {
    const { server } = this;
    this.updatedAt = Date.now();
    if (!server.app.Changes) return;
    server.changes().publish(TASK_CHANGED, this.id, () => (this.gone ? undefined : this.report()));
  }
}
