// Asking a client from before 2026: the question goes out as a request on the call's own stream, and the call waits.
import { describe, outOfRoom } from "../../errors";
import { locate } from "../../json/locate";
import { weigh } from "../../json/weigh";
import type { Request } from "../../request";
import type { Server, Service } from "../../server";
import { randomHex } from "../../session";
import { EVENT } from "../../transport";
import { chargeCall, QUESTION_BYTES, requireRoomToWait, Streams } from "../streams";
import type { Question } from "./question";

interface Waiting {
  readonly read: Question["read"];
  readonly resolve: (answer: unknown) => void;
  readonly reject: (error: unknown) => void;
}

/** Questions are kept on their call, so none outlives a handler that stopped waiting for the answer. */
type AskingCall = Request & {
  /** By the JSON of the request's id, which nobody but its client can guess. */
  questions?: Map<string, Waiting>;
  /** The time that the handler had before it asked, and has again once it is answered. */
  workMs?: number;
};

export class ServerRequests implements Service {
  declare private readonly server: Server;

  constructor(server: Server) {
    this.server = server;
    server.onResponse = (response, refusal) => this.receive(response, refusal);
  }

  ask(call: AskingCall, { method, params, read }: Question): Promise<unknown> {
    if (call.channel.replyOnly) throw new Error("the client takes no stream, so it cannot be asked");
    const id = randomHex(20);
    return new Promise((resolve, reject) => {
      this.add(call, `"${id}"`, { read, resolve, reject });
      try {
        call.channel.postValue({ jsonrpc: "2.0", id, method, params }, EVENT);
      } catch (thrown) {
        this.take(call, `"${id}"`);
        throw thrown;
      }
    });
  }

  /** A client that has closed its side of a stream can answer nothing, and waits for the server to finish. */
  poll(): number {
    let next = Infinity;
    for (const call of this.calls()) {
      const { inputEnded, drained, shared } = call.channel.root;
      if (!call.questions?.size || !shared) continue;
      if (inputEnded && drained) this.withdraw(call, "The client has left without answering");
      else next = this.server.limits.stallMs;
    }
    return next;
  }

  private calls(): AskingCall[] {
    return this.server.pendingCalls().list;
  }

  private receive(response: Request, refusal: Error | undefined): void {
    const { server } = this;
    const id = response.identifier("id") ?? "";
    const call = this.calls().find(({ questions }) => questions?.has(id));
    if (call === undefined || call.caller !== response.caller) return;
    const { read, resolve, reject } = this.take(call, id);
    if (refusal) return reject(new Error(`The answer could not be taken. ${refusal.message}`));
    try {
      const result = locate(response, ["result"]);
      if (result === undefined) throw new Error(`The client refused: ${describe(response.read("error", "message"))}`);
      response.forgetFields();
      const answer = read(result, response);
      const bytes = Math.max(weigh(answer, server.limits.maxCallBytes), result.end - result.start);
      if (!chargeCall(call, bytes)) throw outOfRoom();
      resolve(answer);
    } catch (thrown) {
      reject(thrown);
    }
  }

  private add(call: AskingCall, id: string, waiting: Waiting): void {
    const { server } = this;
    if (call.questions === undefined) {
      call.questions = new Map();
      call.onCancel(() => this.withdraw(call, "The call was cancelled"));
    }
    requireRoomToWait(server, QUESTION_BYTES);
    // The answer needs a socket of its own, so waiting calls must not take them all.
    server.service(Streams).holdCall(call);
    if (!chargeCall(call, QUESTION_BYTES)) {
      server.service(Streams).releaseCall(call);
      throw outOfRoom();
    }
    if (call.questions.size === 0) call.workMs = call.allowedMs;
    call.questions.set(id, waiting);
    call.allow(server.limits.answerMs);
    if (call.channel.root.shared) server.pollIn(server.limits.stallMs);
  }

  private take(call: AskingCall, id: string): Waiting {
    const { server } = this;
    const questions = call.questions!;
    const waiting = questions.get(id)!;
    questions.delete(id);
    server.service(Streams).releaseCall(call);
    chargeCall(call, -QUESTION_BYTES);
    if (questions.size === 0) call.allow(call.workMs!);
    return waiting;
  }

  private withdraw(call: AskingCall, reason: string): void {
    for (const id of call.questions!.keys()) {
      this.take(call, id).reject(new Error(reason));
      if (call.channel.shared) call.channel.notify("notifications/cancelled", { requestId: id.slice(1, -1) });
    }
  }
}
