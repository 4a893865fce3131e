import Timer from "timer";
import { encodeText } from "../engine";
import type { Span } from "../json/cursor";
import { JsonWriter } from "../json/writer";
import { MODERN } from "../versions";
import { OWN_CALL_BYTES } from "./budget";
import { soon, type Call } from "./call";
import { deferred } from "./deferred";
import { outOfRoom, timedOut } from "./errors";
import type { Outgoing } from "./transport";

export interface Reply extends Span {
  readonly status: number;
}

export interface Draft {
  readonly id?: number;
  readonly method?: string;
  /** Its `jsonrpc` is added here. */
  readonly message?: object;
  readonly version?: string;
  readonly mirrored?: Outgoing["mirrored"];
  readonly spill?: Outgoing["spill"];
  /** Gives up on this exchange alone after so long. */
  readonly patienceMs?: number;
  /** For a stream of notifications. */
  onOpen?(): void;
}

/** A message that is on its way, and the call that waits for it. */
export class Exchange implements Outgoing {
  declare readonly call: Call;
  declare readonly id: number | undefined;
  declare readonly method: string | undefined;
  declare readonly body: ArrayBuffer | undefined;
  declare readonly version: string | undefined;
  declare readonly mirrored: Outgoing["mirrored"];
  declare readonly spill: Outgoing["spill"];
  declare status: number;
  declare carrier: unknown;
  declare private readonly onOpen: (() => void) | undefined;
  declare private resolve: (reply: Reply | undefined) => void;
  declare private reject: (error: unknown) => void;
  declare private timer: Timer | undefined;

  private constructor(call: Call, { id, method, message, version, mirrored = [], onOpen, spill }: Draft) {
    this.call = call;
    this.id = id;
    this.method = method;
    this.body = message && encode({ jsonrpc: "2.0", ...message }, call.budget.limits.pieceChars);
    this.version = version;
    this.mirrored = mirrored;
    this.onOpen = onOpen;
    this.status = 200;
    if (spill) this.spill = spill;
  }

  /** Sends a message. A request gives its reply, whose bytes count as the call's. */
  static send(call: Call, draft: Draft): Promise<Reply | undefined> {
    call.relax();
    const { promise, resolve, reject } = deferred<Reply | undefined>();
    soon(() => {
      try {
        if (call.error) throw call.error;
        // One message of the client's own, such as a cancellation, may go when all the room is taken.
        if (call.budget.freeBytes < -OWN_CALL_BYTES) throw outOfRoom();
        new Exchange(call, draft).start(draft.patienceMs, resolve, reject);
      } catch (thrown) {
        reject(thrown);
      }
    });
    return promise;
  }

  accept(): void {
    if (this.body === undefined) this.onOpen?.();
    else if (this.id === undefined && this.end(true)) this.resolve(undefined);
  }

  answer({ buffer, start, end }: Span): void {
    if (!this.end(true)) return;
    this.call.relax();
    this.call.countRaw(buffer.byteLength);
    this.resolve({ buffer, start, end, status: this.status });
  }

  fail(error: Error): void {
    if (this.end(false)) this.reject(error);
  }

  /** Fails it, and tells the server, which may still be at work. */
  abandon(error: Error): void {
    if (!this.end(false)) return;
    this.reject(error);
    const session = this.call.budget;
    const closingTells = session.transport.isHttp && this.version === MODERN;
    if (this.id === undefined || closingTells || session.version === undefined) return;
    session.post("notifications/cancelled", { requestId: this.id });
  }

  private start(patienceMs: number | undefined, resolve: Exchange["resolve"], reject: Exchange["reject"]): void {
    const { call } = this;
    this.resolve = resolve;
    this.reject = reject;
    call.interrupt = this.abandon.bind(this);
    // A server can make it large, with a state or a cursor that has to be sent back.
    call.countRaw(this.body?.byteLength ?? 0);
    call.budget.exchanges.push(this);
    if (patienceMs) this.timer = Timer.set(() => this.losePatience(), patienceMs);
    try {
      call.budget.transport.send(this);
    } catch (thrown) {
      this.fail(thrown as Error);
    }
  }

  private losePatience(): void {
    this.timer = undefined;
    this.abandon(timedOut());
  }

  /** False if it was over already. */
  private end(answered: boolean): boolean {
    const { exchanges, transport } = this.call.budget;
    const at = exchanges.indexOf(this);
    if (at < 0) return false;
    exchanges.splice(at, 1);
    Timer.clear(this.timer);
    this.call.interrupt = undefined;
    transport.release?.(this, answered);
    return true;
  }
}

/** `JSON.stringify` would throw on an argument that is in flash, and leave out a Map. */
export function encode(value: object, pieceChars: number): ArrayBuffer {
  let text = "";
  for (const writer = new JsonWriter(value, pieceChars); !writer.done;) text += writer.next();
  return encodeText(text);
}
