// JSON-RPC batches, which only the 2025-03-26 revision has.
import { Channel, type Outgoing } from "./channel";
import { describe, invalidRequest, outOfRoom, toRpcError } from "./errors";
import { freezeGenerators } from "./freeze";
import type { Span } from "./json/cursor";
import { elementsOf } from "./json/locate";
import { RawJson, RawPieces, type JsonWriter } from "./json/writer";
import { STREAM_BYTES } from "./limits";
import { channelVersion } from "./negotiation";
import type { Request } from "./request";
import { ACCEPTED } from "./transport";
import { BATCHING } from "./versions";

const BUSY_STATUS = 503;
const SHORT_CHARS = 512;

type Receive = (channel: Channel, buffer: ArrayBuffer, start: number, end: number) => void;

/** Throws if the message is no batch that may run. */
export function openBatch(message: Request): Batch {
  const { channel, server } = message;
  const { maxBatchLength, maxHeldBytes } = server.limits;
  message.forgetFields();
  if (channelVersion(channel) !== BATCHING) throw invalidRequest(`only MCP ${BATCHING} has batches`);
  if (channel.origin !== channel) throw invalidRequest("a batch cannot hold a batch");
  const elements = elementsOf(message);
  if (elements.length === 0) throw invalidRequest("the batch is empty");
  if (elements.length > maxBatchLength) {
    throw invalidRequest(`the batch has over ${maxBatchLength} messages (maxBatchLength)`, 413);
  }
  // A reply may be streamed, and then through one more writer, for which a half full heap may have no room.
  if (!server.makeRoom(Math.min(STREAM_BYTES * 1.5, maxHeldBytes * 0.75))) throw outOfRoom();
  return new Batch(channel, elements);
}

/** Gathers the replies to a batch's messages, and sends them as one when the last is there. */
export class Batch extends Channel {
  declare carrier: Channel;
  declare private unanswered: number;
  declare private readonly elements: Span[];
  declare private readonly replies: Outgoing[];

  constructor(carrier: Channel, elements: Span[]) {
    super(carrier.server, carrier.transport);
    this.carrier = carrier;
    this.caller = carrier.caller;
    this.session = carrier.session;
    this.mirror = carrier.mirror;
    this.shared = carrier.shared;
    this.replyOnly = true;
    this.elements = elements;
    // One more for `run`. Sent from within the last handler, the replies could overflow the stack.
    this.unanswered = elements.length + 1;
    this.replies = [];
  }

  run(receive: Receive): void {
    const bytes = this.elements[0].buffer.byteLength;
    this.server.hold(bytes);
    for (let element; (element = this.elements.shift());) receive(this, element.buffer, element.start, element.end);
    this.server.hold(-bytes);
    return this.post("", ACCEPTED);
  }

  override get origin(): Channel {
    return this.carrier;
  }

  override post(text: string, status: number, rest?: JsonWriter): void {
    // A refusal for lack of room must not take more of it, and its writer is far larger than its text.
    while (status === BUSY_STATUS && rest && !rest.done && text.length < SHORT_CHARS) text += rest.next();
    if (rest?.done) rest = undefined;
    if (text !== "") {
      const reply = { text, rest, status, topic: undefined, heldBytes: 0 };
      this.replies.push(reply);
      this.charge(reply);
    }
    if (--this.unanswered > 0) return;
    const replies = this.replies.splice(0).map(({ text, rest, heldBytes }) => {
      this.server.hold(-heldBytes);
      return rest ? new RawPieces(piecesOf(text, rest), [text, rest.value]) : new RawJson(text);
    });
    if (replies.length === 0) return this.carrier.post("", ACCEPTED);
    try {
      this.carrier.postValue(replies, 200);
    } catch (thrown) {
      this.carrier.refuse(toRpcError(describe(thrown)));
    }
  }

  abort(): void {
    this.carrier.abort();
  }
}

function* piecesOf(first: string, rest: JsonWriter): Generator<string> {
  try {
    yield first;
    while (!rest.done) yield rest.next();
  } finally {
    rest.abandon();
  }
}

freezeGenerators(piecesOf);
