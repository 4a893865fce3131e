// Asking a client from before 2026: the question goes out as a request on the call's own stream, and the call waits.
import { describe, outOfRoom } from "../../errors";
import { locate } from "../../json/locate";
import type { Request } from "../../request";
import type { Server, Service } from "../../server";
import { randomHex } from "../../session";
import { EVENT } from "../../transport";
import { Streams } from "../streams";
import type { Question } from "./question";

interface Waiting {
  readonly call: Request;
  readonly question: Question;
  readonly resolve: (answer: unknown) => void;
  readonly reject: (error: unknown) => void;
}

export class ServerRequests implements Service {
  declare private readonly server: Server;
  /** By the JSON of the request's id, which nobody but its client can guess. */
  declare private readonly waiting: Map<string, Waiting>;

  constructor(server: Server) {
    this.server = server;
    this.waiting = new Map();
    server.onResponse = (response) => this.receive(response);
  }

  ask(call: Request, question: Question): Promise<unknown> {
    const { server } = this;
    const { channel } = call;
    if (channel.replyOnly) throw new Error("the client takes no stream, so it cannot be asked");
    const id = randomHex(20);
    const written = `"${id}"`;
    // The answer needs a socket of its own, so waiting calls must not take them all.
    if (!channel.shared && !this.isWaiting(call)) server.service(Streams).hold(channel, 1);
    return new Promise((resolve, reject) => {
      this.waiting.set(written, { call, question, resolve, reject });
      call.allow(server.limits.answerMs);
      call.onCancel(() => {
        if (this.take(written) === undefined) return;
        if (channel.shared) channel.notify("notifications/cancelled", { requestId: id });
        reject(new Error("The call was cancelled"));
      });
      try {
        channel.postValue({ jsonrpc: "2.0", id, method: question.method, params: question.params }, EVENT);
      } catch (thrown) {
        this.take(written);
        throw thrown;
      }
    });
  }

  /** Forgets the questions of handlers that returned without waiting for the answer. */
  poll(): number {
    for (const [id, { call }] of this.waiting) if (call.ended) this.take(id);
    return this.waiting.size ? this.server.limits.keepAliveMs : Infinity;
  }

  private receive(response: Request): void {
    const id = response.identifier("id") ?? "";
    if (this.waiting.get(id)?.call.channel.caller !== response.channel.caller) return;
    const { call, question, resolve, reject } = this.take(id)!;
    try {
      const result = locate(response, ["result"]);
      if (result === undefined) throw new Error(`The client refused: ${describe(response.read("error", "message"))}`);
      const bytes = response.weight;
      if (!this.server.pendingCalls().charge(call, bytes)) throw outOfRoom();
      resolve(question.read(result, response));
    } catch (thrown) {
      reject(thrown);
    }
  }

  private isWaiting(call: Request): boolean {
    return [...this.waiting.values()].some((waiting) => waiting.call === call);
  }

  private take(id: string): Waiting | undefined {
    const waiting = this.waiting.get(id);
    if (waiting === undefined) return undefined;
    const { call } = waiting;
    this.waiting.delete(id);
    if (!this.isWaiting(call)) {
      if (!call.channel.shared) this.server.service(Streams).release(call.channel);
      if (!call.ended) call.allow(call.target?.timeoutMs ?? this.server.limits.callMs);
    }
    return waiting;
  }
}
