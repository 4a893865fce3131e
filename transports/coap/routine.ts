// The usual request: confirmable, in one datagram, and answered at once in one. A client's next has the same options
// and the next id, so it is recognised without being decoded, and takes over the channel of the last.
// The ledger hears of such a run of requests when it ends, which is before anything else is looked up there.
import Time from "time";
import { encodeOutput } from "../../src/engine";
import type { JsonWriter } from "../../src/json/writer";
import type { Request } from "../../src/request";
import type { Server } from "../../src/server";
import { callerOf } from "../meta-token";
import { Exchange } from "./exchange";
import { ABSENT, acknowledgeIn, CONFIRMABLE, decode, roomForHead, type Datagram, type Message } from "./message";
import type { CoapTransport } from "./transport";

/** The options are compared as three words, which may overlap. */
const MAX_OPTION_BYTES = 12;
const MAX_REPLY_BYTES = 1024;

export function isRoutine({ type, block1, block2, start, token }: Message): boolean {
  return type === CONFIRMABLE && block1 === ABSENT && block2 === ABSENT && start - 4 - token.length <= MAX_OPTION_BYTES;
}

export class Routine extends Exchange {
  /** Where the payload starts. */
  declare readonly start: number;
  /** The first word of the next request. */
  declare private header: number;
  /** Where the options start. Zero once the run has ended. */
  declare private at: number;
  declare private readonly first: number;
  declare private readonly middle: number;
  declare private readonly last: number;
  /** How many requests have been let in since the first. */
  declare private unrecorded: number;

  constructor(server: Server, transport: CoapTransport, datagram: Datagram, request: Message) {
    super(server, transport, datagram, request);
    const view = new DataView(datagram);
    const start = (this.start = request.start);
    const at = (this.at = 4 + request.token.length);
    this.header = view.getInt32(0) + 1;
    this.first = view.getInt32(at);
    this.middle = view.getInt32((at + start - 4) >> 1);
    this.last = view.getInt32(start - 4);
    this.unrecorded = 0;
    // Both would keep the datagram.
    this.asked = this.token = undefined!;
  }

  /** Begins anew with this datagram, if it is the client's next request and like the last, and memory is plentiful. */
  takeOver(datagram: Datagram, end: number): boolean {
    const { at, start, header, client, server } = this;
    const { limits } = server;
    if (datagram.port !== client!.port || datagram.address !== client!.address) return false;
    if (end <= start || end > limits.maxBodyBytes || server.heldBytes > limits.maxHeldBytes >> 2) return false;
    const view = new DataView(datagram);
    // Past the last id, the sum has reached into the code.
    if (view.getInt32(0) !== header || (header & 0xffff) === 0) return false;
    if (view.getInt32(at) !== this.first || view.getInt32(start - 4) !== this.last) return false;
    if (start - at > 8 && view.getInt32((at + start - 4) >> 1) !== this.middle) return false;
    if (this.unrecorded === 0 && !this.transport.ledger.isNewest(client!, this.id)) return false;
    this.header = header + 1;
    this.id = header & 0xffff;
    this.datagram = datagram;
    this.caller = undefined;
    this.done = false;
    return true;
  }

  override identify(message: Request, text: string): void {
    if (!this.client) return super.identify(message, text);
    this.caller = callerOf(message, text);
    if (this.session !== undefined && this.client.caller !== this.caller) this.session = undefined;
    this.unrecorded++;
  }

  override post(text: string, status: number, rest?: JsonWriter, topic?: unknown): void {
    const { at, client } = this;
    // Nothing that is refused before it is let in has this status.
    if (at !== 0 && status === 200 && !rest && this.caller !== undefined && text !== "") {
      const reply = new Uint8Array(encodeOutput(roomForHead(at) + text));
      if (reply.length - at - 3 <= MAX_REPLY_BYTES) {
        acknowledgeIn(reply, this.datagram!, at);
        this.transport.write(reply, client!);
        this.reply = reply;
        this.done = true;
        return;
      }
    }
    this.end();
    return super.post(text, status, rest, topic);
  }

  /** Returns whether it can be taken over. */
  override settle(): boolean {
    if (this.at !== 0 && this.done && this.session === this.client!.session) {
      this.datagram = undefined;
      return true;
    }
    this.end();
    return super.settle();
  }

  /** Ends the run. A request that is being handled goes on as any other. */
  end(): void {
    if (this.at === 0) return;
    const { client, unrecorded, reply, transport, done } = this;
    this.at = 0;
    if (unrecorded > 0) transport.ledger.extend(client!, unrecorded, (client!.usedAt = Time.ticks));
    if (reply) transport.peers.keep(client!, (reply[2] << 8) | reply[3], reply);
    this.reply = undefined;
    if (done) return;
    if (this.caller === undefined) this.client = undefined;
    this.token = (this.asked = decode(this.datagram!)!).token;
  }
}
