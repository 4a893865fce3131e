import Time from "time";
import Timer from "timer";
import type { Channel } from "./channel";
import type { Context } from "./context";
import { describe, toRpcError, type RpcError } from "./errors";
import type { Entry } from "./catalog";
import { RawJson } from "./json/writer";
import { Message, usualJson, type Fields } from "./message";
import { logLine, quoteThrown } from "./request-log";
import { sessionDeclares } from "./session";
import { CAPABILITIES_KEY, MODERN, SERVER_INFO_KEY } from "./versions";

/** A result: an object, or for speed the JSON of its members (at least one) without the braces. */
export type Result = Fields | string;

export const REPLY_START = '{"jsonrpc":"2.0","id":';

function ignore(): void {}

/** A rejection that nobody handles would abort the engine, and a handler need not await what it was given. */
export function handled<T>(promise: Promise<T>): Promise<T> {
  promise.then(undefined, ignore);
  return promise;
}

/** The result made from what a handler returned, or undefined if that is a promise and the result is sent later. */
export function resultOf<T>(
  request: Request,
  value: T | Promise<T>,
  convert: (value: T) => Result,
): Result | undefined {
  if (!(value instanceof Promise)) return convert(value);
  request.server.pendingCalls().track(request, value, (_, settled) => convert(settled as T));
}

/** One message on its way from a channel to its answer. Handlers know it as their context. */
export class Request extends Message implements Context {
  declare channel: Channel;
  /** The id as it was written. */
  declare id: string | undefined;
  declare method: string;
  declare protocolVersion: string;
  /** The channel's when the message came, since an HTTP connection may serve another session next. */
  declare session: string | undefined;
  /** The tool, prompt, resource or method that it runs. */
  declare target: { readonly key: string; readonly timeoutMs?: number } | undefined;
  /** Set if the target's code did not run after all. */
  declare rejected: boolean | undefined;
  /** Set if it runs on when its client's connection is lost. */
  declare lasting: boolean | undefined;
  /** Who sent it, if it is not answered at once. The channel may serve another caller before it ends. */
  declare keptCaller: string | undefined;
  /** The call that goes on as a task, if this is only the exchange that began it. */
  declare standsFor: Request | undefined;
  /** The tool or resource that it asked for, if a layer has answered in its place. */
  declare answeredFor: string | undefined;
  /** The name, URI or id that it asked for, where `target` may not tell. */
  declare named: string | undefined;
  /** More members for the `_meta` of a result that is text, as JSON. */
  declare moreMeta: string | undefined;
  /** Rewrites an entry of the list that it asks for, or leaves it out. */
  declare present: ((entry: Entry, listing: string) => string | undefined) | undefined;
  /** Set once the exchange has ended, with or without a reply. */
  declare ended: boolean;
  /** The time that its handler has, and when that began. */
  declare allowedMs: number | undefined;
  declare allowedAt: number;
  /** Ends it when that time is up, in place of an error. */
  declare lapse: (() => void) | undefined;
  /** The memory that is counted against it while its handler runs on. */
  declare heldBytes: number;
  /** How many things it waits for that may take long, such as a user's answer. */
  declare longWaits: number | undefined;
  declare private stopped: boolean | undefined;
  declare private listeners: (() => void)[] | undefined;
  declare private progressToken: RawJson | null | undefined;
  declare private lastProgress: number | undefined;

  constructor(channel: Channel, buffer: ArrayBuffer, start: number, end: number) {
    super();
    this.server = channel.server;
    this.channel = channel;
    this.buffer = buffer;
    this.start = start;
    this.end = end;
    this.ended = false;
  }

  get cancelled(): boolean {
    return this.stopped === true;
  }

  get caller(): string {
    return this.keptCaller ?? this.channel.caller!;
  }

  clientDeclares(...path: string[]): boolean {
    if (this.protocolVersion !== MODERN) return sessionDeclares(this.session, path.join("."));
    return this.has("params", "_meta", CAPABILITIES_KEY, ...path);
  }

  /** Call before an app's handler runs. Throws if a layer refuses, or there would be no room for it to go on. */
  begin(target: Request["target"]): void {
    this.target = target;
    this.server.gate?.admit(this);
    this.text = this.params = this.names = undefined;
  }

  /** Gives the handler this much time from now. */
  allow(ms: number): void {
    this.allowedMs = ms;
    this.allowedAt = Time.ticks;
    this.server.pollIn(ms);
  }

  reply(result: Result): void {
    if (this.ended) return;
    const server = this.server;
    const modern = this.protocolVersion === MODERN;
    let end = modern ? server.resultEnd : "}}";
    if (server.shape) {
      try {
        result = server.shape(this, result);
      } catch (thrown) {
        return this.fail(thrown);
      }
      if (this.moreMeta) end = `${modern ? `${end.slice(0, -3)},` : ',"_meta":{'}${this.moreMeta}}}}`;
    }
    let failure: "tool error" | undefined;
    if (typeof result === "string") {
      this.channel.post(REPLY_START.concat(this.id!, ',"result":{', result, end), 200);
    } else {
      if (result.isError === true) failure = "tool error";
      try {
        this.postFields(result, modern);
      } catch (thrown) {
        return this.fail(thrown);
      }
    }
    this.ended = true;
    return server.onEnded?.(this, failure);
  }

  fail(thrown: unknown): void {
    if (this.ended) return;
    this.forgetFields();
    const id = this.id === undefined ? undefined : new RawJson(this.id);
    let error = toRpcError(thrown);
    try {
      this.channel.refuse(error, id);
    } catch (unwritable) {
      this.channel.refuse((error = toRpcError(describe(unwritable))), id);
    }
    this.ended = true;
    return this.server.onEnded?.(this, error);
  }

  /** Tells the handler to stop. The client gets `error`, or else no reply. */
  cancel(error?: RpcError): void {
    if (this.ended) return;
    if (error) this.fail(error);
    else {
      this.ended = true;
      this.channel.post("", 200);
      this.server.onEnded?.(this, "cancelled");
    }
    this.stop();
  }

  /** Marks the work as cancelled and runs its listeners. */
  stop(): void {
    this.stopped = true;
    for (const listener of this.listeners?.splice(0) ?? []) this.runListener(listener);
  }

  onCancel(listener: () => void): void {
    if (this.stopped) this.runListener(listener);
    else (this.listeners ??= []).push(listener);
  }

  progress(progress: number, total?: number, message?: string): void {
    if (this.ended || !(progress > (this.lastProgress ?? -Infinity)) || progress === Infinity) return;
    this.lastProgress = progress;
    if (this.channel.onProgress) return this.channel.onProgress(progress, total, message);
    if (this.progressToken === undefined) {
      const token = this.peek("params", "_meta", "progressToken");
      const written =
        token === undefined ? undefined : (usualJson(token) ?? this.identifier("params", "_meta", "progressToken"));
      this.progressToken = written === undefined ? null : new RawJson(written);
    }
    const progressToken = this.progressToken;
    if (progressToken === null) return;
    return this.channel.notify("notifications/progress", { progressToken, progress, total, message }, progressToken);
  }

  sleep(ms: number): Promise<void> {
    if (this.stopped) return handled(Promise.reject(new Error("The call was cancelled")));
    const slept = new Promise<void>((resolve, reject) => {
      const abort = (): void => {
        Timer.clear(timer);
        handled(slept);
        reject(new Error("The call was cancelled"));
      };
      const timer = Timer.set(() => {
        this.listeners!.splice(this.listeners!.indexOf(abort), 1);
        resolve();
      }, ms);
      this.onCancel(abort);
    });
    return slept;
  }

  /** Only the result goes through the writer, since what stands round it is known as text. */
  private postFields(result: Fields, modern: boolean): void {
    const server = this.server;
    let end = modern ? server.resultEnd : "}}";
    const meta = result._meta as Fields | undefined;
    if (modern && (meta !== undefined || result.resultType !== undefined)) {
      if (!result.resultType || !meta?.[SERVER_INFO_KEY])
        result = { resultType: "complete", ...result, _meta: { [SERVER_INFO_KEY]: new RawJson(server.info), ...meta } };
      end = "}}";
    }
    const writer = server.writerOf(result);
    let text = writer.next();
    if (text[0] !== "{") throw new TypeError("a result must be an object");
    if (writer.done) text = text.slice(0, -1) + (text === "{}" && end !== "}}" ? end.slice(1) : end);
    else {
      writer.id = new RawJson(this.id!);
      writer.closeWith(end);
    }
    return this.channel.post(REPLY_START.concat(this.id!, ',"result":', text), 200, writer.done ? undefined : writer);
  }

  private runListener(listener: () => unknown): void {
    try {
      const outcome = listener();
      if (outcome instanceof Promise) handled(outcome);
    } catch (thrown) {
      logLine(this, `a cancel listener threw ${quoteThrown(this.server, thrown)}`);
    }
  }
}
