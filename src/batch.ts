// JSON-RPC batches, which only the 2025-03-26 revision has.
import { Channel, type Outgoing } from "./channel";
import { describe, invalidRequest, toRpcError } from "./errors";
import { freezeGenerators } from "./freeze";
import { elementsOf } from "./json/locate";
import { RawJson, RawPieces, type JsonWriter } from "./json/writer";
import { channelVersion } from "./negotiation";
import type { Request } from "./request";
import { ACCEPTED } from "./transport";
import { BATCHING } from "./versions";

type Receive = (channel: Channel, buffer: ArrayBuffer, start: number, end: number) => void;

export function receiveBatch(batch: Request, receive: Receive): void {
  const { channel, server } = batch;
  const { maxBatchLength } = server.limits;
  batch.forgetFields();
  if (channelVersion(channel) !== BATCHING) throw invalidRequest(`only MCP ${BATCHING} has batches`);
  if (channel.origin !== channel) throw invalidRequest("a batch cannot hold a batch");
  const elements = elementsOf(batch);
  if (elements.length === 0) throw invalidRequest("the batch is empty");
  if (elements.length > maxBatchLength) {
    throw invalidRequest(`the batch has over ${maxBatchLength} messages (maxBatchLength)`, 413);
  }
  const collector = new BatchChannel(channel, elements.length + 1);
  const { byteLength } = batch.buffer;
  server.hold(byteLength);
  for (const { buffer, start, end } of elements) receive(collector, buffer, start, end);
  server.hold(-byteLength);
  // The one that was counted on top. Sent from within the last handler, the replies could overflow the stack.
  collector.post("", ACCEPTED);
}

/** Gathers the replies to a batch, and sends them as one message when the last is there. */
class BatchChannel extends Channel {
  declare carrier: Channel;
  declare private unanswered: number;
  declare private readonly replies: Outgoing[];

  constructor(carrier: Channel, length: number) {
    super(carrier.server, carrier.transport);
    this.carrier = carrier;
    this.caller = carrier.caller;
    this.session = carrier.session;
    this.mirror = carrier.mirror;
    this.shared = carrier.shared;
    this.replyOnly = true;
    this.unanswered = length;
    this.replies = [];
  }

  override get origin(): Channel {
    return this.carrier;
  }

  override post(text: string, status: number, rest?: JsonWriter): void {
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
