import Time from "time";
import { Channel } from "../../channel";
import { encodeText } from "../../engine";
import { describe, INTERNAL_ERROR, outOfRoom } from "../../errors";
import { textOf, type Span } from "../../json/cursor";
import { locate } from "../../json/locate";
import { weigh } from "../../json/weigh";
import { RawJson, type JsonWriter } from "../../json/writer";
import type { Fields } from "../../message";
import { REPLY_START, type Request } from "../../request";
import { randomHex } from "../../session";
import type { Question } from "../ask/question";
import { chargeCall, QUESTION_BYTES, requireRoomToWait } from "../streams";
import { TaskStore } from "./store";

export const TASK_CHANGED = "notifications/tasks";

const MAX_MESSAGE_CHARS = 120;

interface Waiting {
  readonly key: string;
  readonly read: Question["read"];
  /** The request, written once, since a stream in it cannot be read again for the next `tasks/get`. */
  readonly request: RawJson;
  readonly bytes: number;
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
  /** The size of its outcome. */
  declare keptBytes: number;
  declare private readonly pollIntervalMs: number;
  declare private readonly createdAt: number;
  declare private updatedAt: number;
  declare private ending: "completed" | "failed" | "cancelled" | undefined;
  declare private message: string | undefined;
  /** The JSON of the result or the error, if there was room to keep it. */
  declare private outcome: string | undefined;
  declare private waiting: Waiting[] | undefined;

  constructor(call: Request, ttlMs: number, pollIntervalMs: number) {
    super(call.server, call.channel.transport);
    this.id = randomHex(32);
    this.caller = call.caller;
    this.replyOnly = true;
    this.call = call;
    this.ttlMs = ttlMs;
    this.pollIntervalMs = pollIntervalMs;
    this.createdTicks = Time.ticks;
    this.createdAt = this.updatedAt = Date.now();
    this.keptBytes = 0;
  }

  /** As it was when it began. */
  seed(): Fields {
    const { id: taskId, ttlMs, pollIntervalMs } = this;
    const createdAt = new Date(this.createdAt).toISOString();
    return { taskId, status: "working", createdAt, lastUpdatedAt: createdAt, ttlMs, pollIntervalMs };
  }

  /** As `tasks/get` gives it, for a client that is about to get it. */
  report(): Fields {
    const { ending, outcome, waiting } = this;
    if (ending !== undefined) this.collected = true;
    const json = outcome === undefined ? undefined : new RawJson(outcome);
    const requests = waiting?.map(({ key, request }) => [key, request] as const);
    // Only the members that it has, since each costs the writer a step.
    const report = this.seed();
    report.status = ending ?? (waiting ? "input_required" : "working");
    if (this.updatedAt !== this.createdAt) report.lastUpdatedAt = new Date(this.updatedAt).toISOString();
    if (this.message !== undefined) report.statusMessage = this.message;
    if (requests) report.inputRequests = new Map(requests);
    if (ending === "completed") report.result = json;
    else if (ending === "failed") report.error = json ?? { code: INTERNAL_ERROR, message: this.message };
    return report;
  }

  override onProgress(progress: number, total: number | undefined, message: string | undefined): void {
    this.say(message ?? (total === undefined ? `${progress}` : `${progress} of ${total}`));
    this.changed();
  }

  override ask({ key, method, params, read }: Question): Promise<unknown> {
    const request = new RawJson(this.gather("", this.server.writerOf({ method, params })));
    const bytes = QUESTION_BYTES + encodeText(request.json).byteLength;
    requireRoomToWait(this.server, bytes);
    if (!chargeCall(this.call!, bytes)) throw outOfRoom();
    return new Promise((resolve, reject) => {
      (this.waiting ??= []).push({ key, read, request, bytes, resolve, reject });
      this.changed();
    });
  }

  /** Hands the handler the answers in `responses` that it waits for. Throws, taking none, if one is not valid. */
  answer(responses: Span, update: Request): void {
    const { server } = this;
    const answered = new Map<Waiting, unknown>();
    let bytes = 0;
    for (const waiting of this.waiting ?? []) {
      const result = locate(responses, [waiting.key]);
      if (result === undefined) continue;
      const value = waiting.read(result, update);
      answered.set(waiting, value);
      bytes += Math.max(weigh(value, server.limits.maxCallBytes), result.end - result.start) - waiting.bytes;
    }
    if (answered.size === 0) return;
    if (!chargeCall(this.call!, bytes) && bytes > 0) throw outOfRoom();
    const rest = this.waiting!.filter((waiting) => !answered.has(waiting));
    this.waiting = rest.length ? rest : undefined;
    for (const [waiting, value] of answered) waiting.resolve(value);
    this.changed();
  }

  /** Takes the call's reply. */
  override post(text: string, _status: number, rest?: JsonWriter): void {
    for (const { reject } of this.waiting ?? []) reject(new Error("The task has ended"));
    const id = this.call?.id;
    // They are no longer counted, and the outcome needs their room.
    this.call?.forgetBytes();
    this.call = this.waiting = this.message = undefined;
    try {
      if (text === "") this.ending = "cancelled";
      else this.keep(this.gather(text, rest), id!);
    } catch (thrown) {
      this.ending = "failed";
      this.say(`The task ran, but its result was lost: ${describe(thrown)}`);
    }
    this.changed();
  }

  abort(): void {
    this.call?.cancel();
  }

  /** Frees the outcome, since a notification that is still due refers to the task. */
  forget(): void {
    this.gone = true;
    this.outcome = undefined;
  }

  /** Tells those who listen how it stands. */
  announce(): void {
    const { server } = this;
    if (server.app.Changes)
      server.changes().publish(TASK_CHANGED, this.id, () => (this.gone ? undefined : this.report()));
  }

  /** Redacts before it cuts, since a part of a secret would not be recognised. */
  private say(message: string): void {
    this.message = (this.server.guard?.redact(message) ?? message).slice(0, MAX_MESSAGE_CHARS);
  }

  private changed(): void {
    this.updatedAt = Date.now();
    return this.announce();
  }

  /** The whole of a message. Throws if it is too large to keep. */
  private gather(text: string, rest: JsonWriter | undefined): string {
    const { server } = this;
    const { maxTaskBytes } = server.limits;
    try {
      for (let bytes = encodeText(text).byteLength; rest && !rest.done;) {
        const piece = rest.next();
        bytes += encodeText(piece).byteLength;
        if (bytes > maxTaskBytes) throw new RangeError(`it is over ${maxTaskBytes} bytes (maxTaskBytes)`);
        // It is in memory twice while it grows, and while its outcome is cut from it.
        if (!server.hasRoom(bytes * 2)) throw new RangeError("the device is short of memory (maxHeldBytes)");
        text += piece;
      }
      return text;
    } finally {
      rest?.abandon();
    }
  }

  private keep(reply: string, id: string): void {
    // The result or the error is the member after the id, and the last.
    const start = REPLY_START.length + id.length;
    const completed = reply.startsWith(',"result":', start);
    const from = reply.indexOf(":", start) + 1;
    // There is room for one copy at a time, so the outcome is cut last.
    if (!this.server.service(TaskStore).keep(this, encodeText(reply).byteLength - from - 1)) {
      throw new RangeError("uncollected results fill the store (maxTaskBytes)");
    }
    if (!completed) this.sayError(encodeText(reply));
    this.outcome = reply.slice(from, -1);
    this.ending = completed ? "completed" : "failed";
  }

  private sayError(reply: ArrayBuffer): void {
    const span = locate({ buffer: reply, start: 0, end: reply.byteLength }, ["error", "message"])!;
    this.say(span.end - span.start > this.server.limits.readBytes ? "See the error" : JSON.parse(textOf(span)));
  }
}
