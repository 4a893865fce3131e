// Joins the parts in which a device sends a large message through a broker or a router.
import { type JSONRPCMessage, ProtocolErrorCode, type RequestId } from "@modelcontextprotocol/client";
import { ABANDONED, LAST_PART, MORE_PARTS } from "../../transports/parts";

export class Parts {
  private pieces: Buffer[] = [];
  private bytes = 0;

  constructor(private readonly maxMessageBytes: number) {}

  get isEmpty(): boolean {
    return this.bytes === 0;
  }

  /**
   * Takes a whole message or a part of one, and returns the message when there is one. If it cannot be read, it returns
   * an error for the request `id`.
   */
  add(payload: Buffer, id: unknown): JSONRPCMessage | undefined {
    const [kind] = payload;
    const isPart = kind === MORE_PARTS || kind === LAST_PART;
    if (!isPart) this.forget();
    // A part costs more than its bytes, and an empty one must count too.
    this.bytes += Math.max(payload.length, 64);
    const fits = this.bytes <= this.maxMessageBytes;
    if (fits) this.pieces.push(isPart ? Buffer.from(payload.subarray(1)) : payload);
    else this.pieces = [];
    if (kind === MORE_PARTS && fits) return undefined;
    const message = fits ? jsonIn(Buffer.concat(this.pieces)) : undefined;
    if (kind !== MORE_PARTS) this.forget();
    if (typeof message === "object" && message !== null) return message as JSONRPCMessage;
    // After abandoning a reply, a device sends its own error.
    if (kind === ABANDONED || (typeof id !== "number" && typeof id !== "string")) return undefined;
    return failure(id, `The device's reply ${fits ? "is not JSON" : `is larger than ${this.maxMessageBytes} bytes`}`);
  }

  private forget(): void {
    this.pieces = [];
    this.bytes = 0;
  }
}

export function failure(id: RequestId, message: string): JSONRPCMessage {
  return { jsonrpc: "2.0", id, error: { code: ProtocolErrorCode.InternalError, message } };
}

/** The value, or undefined if the bytes are not JSON. */
export function jsonIn(text: Buffer | string): unknown {
  try {
    return JSON.parse(text.toString());
  } catch {
    return undefined;
  }
}
