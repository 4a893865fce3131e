// Asking a 2026 client: the call ends with `input_required`, and the client calls again with its answers.
// The handler then runs from its start, and each question that has an answer by now returns it.
import Timer from "timer";
import { encodeText } from "../../engine";
import { invalidParams, outOfRoom, toRpcError } from "../../errors";
import { JsonCursor, OPEN_OBJECT, textOf, type Span } from "../../json/cursor";
import { locate } from "../../json/locate";
import { weigh } from "../../json/weigh";
import type { Request } from "../../request";
import { chargeCall, QUESTION_BYTES } from "../streams";
import type { Question } from "./question";
import { StateSigner } from "./request-state";

const ASKING_METHODS: readonly string[] = Object.freeze(["tools/call", "prompts/get", "resources/read"]);

/** One run of a handler. */
export class Round {
  declare private readonly request: Request;
  /** The answers of earlier rounds and those of this one, each a JSON object. */
  declare private sources: Span[] | undefined;
  /** The answers that the handler has used, as members of a JSON object. */
  declare private readonly used: [string, Span][];
  declare private readonly open: { question: Question; resolve: (answer: unknown) => void }[];

  constructor(request: Request) {
    if (!ASKING_METHODS.includes(request.method)) throw new Error("only a tool, a prompt or a resource can ask");
    this.request = request;
    this.used = [];
    this.open = [];
  }

  /** The answer, or a promise that settles only if the call becomes a task before this round ends. */
  ask(question: Question): unknown {
    const { key } = question;
    try {
      for (const source of (this.sources ??= this.readSources())) {
        const result = locate(source, [key]);
        if (result === undefined) continue;
        this.used.push([key, result]);
        const answer = question.read(result, this.request);
        // Its text was counted with the request.
        this.charge(weigh(answer, this.request.server.limits.maxCallBytes) - (result.end - result.start));
        return answer;
      }
      // Questions that are asked together go out together.
      if (this.open.length === 0) Timer.set(() => this.close());
      this.request.server.hold(QUESTION_BYTES);
      return new Promise((resolve) => this.open.push({ question, resolve }));
    } catch (thrown) {
      this.end(() => this.request.fail(toRpcError(thrown)));
    }
    // This run stops here. A rejection could be caught, and the handler would act before the user has answered.
    return new Promise(() => {});
  }

  private close(): void {
    this.end(() => this.requireInput());
    this.request.server.hold(-QUESTION_BYTES * this.open.splice(0).length);
  }

  private charge(bytes: number): void {
    if (bytes > 0 && !chargeCall(this.request, bytes)) throw outOfRoom();
  }

  private readSources(): Span[] {
    const { request } = this;
    const sources: Span[] = [];
    const state = request.read("params", "requestState");
    if (state !== undefined) {
      const buffer = encodeText(request.server.service(StateSigner).verify(request, state));
      this.charge(buffer.byteLength);
      sources.push({ buffer, start: 0, end: buffer.byteLength });
    }
    const responses = locate(request, ["params", "inputResponses"]);
    if (responses === undefined) return sources;
    if (new JsonCursor(responses).next() !== OPEN_OBJECT) throw invalidParams('"inputResponses" must be an object');
    return [...sources, responses];
  }

  private requireInput(): void {
    const { request, used, open } = this;
    const most = request.server.limits.maxBodyBytes >> 1;
    if (used.reduce((bytes, [, { start, end }]) => bytes + end - start, 0) > most) {
      throw invalidParams(`the answers so far are over ${most} bytes, half of maxBodyBytes`);
    }
    const answers = `{${used.map(([key, result]) => `${JSON.stringify(key)}:${textOf(result)}`).join(",")}}`;
    const requestState = request.server.service(StateSigner).sign(request, answers);
    const inputRequests = new Map(open.map(({ question: { key, method, params } }) => [key, { method, params }]));
    request.reply({ resultType: "input_required", inputRequests, requestState });
  }

  private end(answer: () => void): void {
    const { request } = this;
    if (request.channel.ask && !request.ended) {
      // It has become a task, which asks in its own way.
      for (const { question, resolve } of this.open)
        resolve(Promise.resolve().then(() => request.channel.ask!(question)));
      return;
    }
    // The handler has finished without waiting for the answer.
    if (request.ended && !request.cancelled) return;
    try {
      if (!request.ended) answer();
    } catch (thrown) {
      request.fail(thrown);
    }
    request.stop();
    request.server.calls?.remove(request);
  }
}
