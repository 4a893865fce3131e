// The message layer of a CoAP client: one socket, one device, and one confirmable message under way at a time.
import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { generate, parse, type Packet, type ParsedPacket } from "coap-packet";

const MAX_RETRANSMIT = 4;
const IDS = 0x10000;
/** EXCHANGE_LIFETIME in units of the first wait. An id may not be used again within it. */
const LIFETIME = 123.5;

export function numberIn(packet: ParsedPacket, name: string): number | undefined {
  return packet.options.find((option) => option.name === name)?.value.reduce((sum, byte) => sum * 256 + byte, 0);
}

export function numberOption(name: string, value: number): { name: string; value: Buffer } {
  const bytes = [];
  for (; value > 0; value = Math.floor(value / 256)) bytes.unshift(value % 256);
  return { name, value: Buffer.from(bytes) };
}

function packetIn(datagram: Buffer): ParsedPacket | undefined {
  try {
    return parse(datagram);
  } catch {
    return undefined;
  }
}

export class CoapEndpoint {
  private readonly socket = createSocket("udp4");
  private nextId = randomInt(IDS);
  /** When each sixteenth of the ids was last used. */
  private readonly usedAt: number[] = [];
  private waiting: { id: number; token?: Buffer; settle(outcome: ParsedPacket | Error): void } | undefined;
  private turn: Promise<unknown> = Promise.resolve();
  private closed = false;

  /** `onSeparate` gets each response that came in a message of its own. `onFailure` is told when the device is gone. */
  constructor(
    private readonly ackMs: number,
    onSeparate: (packet: ParsedPacket) => void,
    private readonly onFailure: (error: Error) => void,
  ) {
    this.socket.on("error", (error) => this.fail(error));
    this.socket.on("message", (datagram) => {
      const packet = packetIn(datagram);
      if (packet === undefined) return;
      if (!packet.ack && !packet.reset) onSeparate(packet);
      else if (packet.messageId === this.waiting?.id) this.waiting.settle(packet);
    });
  }

  async connect(host: string, port: number): Promise<void> {
    this.socket.connect(port, host);
    await once(this.socket, "connect");
  }

  /** Runs `work` once all earlier work has ended. Only it may call `confirm`. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.turn.then(work);
    this.turn = result.catch(() => {});
    return result;
  }

  /** Sends a confirmable request until it is acknowledged, and returns the acknowledgement. */
  confirm(packet: Packet): Promise<ParsedPacket> {
    return new Promise((resolve, reject) => {
      if (this.closed) throw new Error("the transport is closed");
      const id = this.takeId();
      let timer: NodeJS.Timeout;
      const attempt = (count: number, ms: number): void => {
        if (count > MAX_RETRANSMIT) return this.fail(new Error("the device does not answer"));
        this.write({ ...packet, confirmable: true, messageId: id });
        timer = setTimeout(attempt, ms, count + 1, ms * 2);
      };
      const settle = (outcome: ParsedPacket | Error): void => {
        clearTimeout(timer);
        this.waiting = undefined;
        if (outcome instanceof Error) reject(outcome);
        else if (outcome.reset) reject(new Error("the device rejects the message"));
        else resolve(outcome);
      };
      attempt(0, this.ackMs * (1 + Math.random() / 2));
      this.waiting = { id, token: packet.token, settle };
    });
  }

  /** Stops repeating a request whose separate response has come, although its acknowledgement has not. */
  takeAsAcknowledged(response: ParsedPacket): void {
    if (this.waiting?.token?.equals(response.token)) this.waiting.settle({ ...response, code: "0.00" });
  }

  /** Acknowledges a confirmable response, or tells the device that it is not wanted. */
  receipt({ confirmable, messageId }: ParsedPacket, wanted: boolean): void {
    if (confirmable) this.write({ code: "0.00", messageId, ack: wanted, reset: !wanted });
  }

  /** Sends these once each, and closes the socket. */
  async close(lastWords: Packet[]): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    this.waiting?.settle(new Error("the transport is closed"));
    for (const packet of lastWords) {
      const datagram = generate({ ...packet, messageId: this.nextId++ % IDS });
      await new Promise((resolve) => this.socket.send(datagram, resolve));
    }
    await new Promise<void>((resolve) => this.socket.close(resolve));
  }

  private takeId(): number {
    const id = this.nextId % IDS;
    const now = performance.now();
    if (id % 4096 === 0 && now - (this.usedAt[id >> 12] ?? -Infinity) < this.ackMs * LIFETIME) {
      throw new Error("too many messages in a short time: CoAP's message ids are used up");
    }
    this.usedAt[id >> 12] = now;
    this.nextId++;
    return id;
  }

  private write(packet: Packet): void {
    if (!this.closed) this.socket.send(generate(packet));
  }

  private fail(error: Error): void {
    this.waiting?.settle(error);
    this.onFailure(error);
  }
}
