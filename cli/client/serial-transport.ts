import { createInterface } from "node:readline";
import {
  deserializeMessage,
  type JSONRPCMessage,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import type { SerialPort } from "serialport";
import { closePort, openPort } from "../serial/ports";

const KNOCK = "mcp-xs-knock";
const KNOCK_MS = 500;
const KNOCKS = 10;

/** A board's console shares the line, so text may stand before a message or in place of one. */
function messageIn(line: string): JSONRPCMessage | undefined {
  for (let start = line.indexOf("{"); start >= 0; start = line.indexOf('{"jsonrpc"', start + 1)) {
    try {
      return deserializeMessage(line.slice(start));
    } catch {
      continue;
    }
  }
  return undefined;
}

/** The stdio framing on a serial port, for the official client. */
export class SerialTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  private port?: SerialPort;

  constructor(
    private readonly path: string,
    private readonly baud: number,
  ) {}

  /** Opening a port restarts many boards, and what is sent while one starts is lost. So it knocks until answered. */
  async start(): Promise<void> {
    const port = (this.port = await openPort(this.path, this.baud));
    port.on("close", () => this.onclose?.());
    const lines = createInterface({ input: port }).on("error", (error) => this.onerror?.(error));
    // Replies to an earlier client's requests may still come, before the one to our knock.
    const id = `${KNOCK}-${process.pid}`;
    let isAnswered = false;
    await new Promise<void>((resolve, reject) => {
      let knocks = 0;
      const knock = (): void => {
        if (knocks++ < KNOCKS) return void port.write(`\n${serializeMessage({ jsonrpc: "2.0", id, method: "ping" })}`);
        clearInterval(timer);
        reject(new Error(`nothing answers at ${this.baud} baud`));
      };
      const timer = setInterval(knock, KNOCK_MS);
      knock();
      lines.on("line", (line) => {
        const message = messageIn(line);
        if (message && "id" in message && message.id === id) {
          isAnswered = true;
          clearInterval(timer);
          resolve();
        } else if (message && isAnswered) this.onmessage?.(message);
      });
    });
  }

  send(message: JSONRPCMessage): Promise<void> {
    return new Promise((resolve, reject) => {
      this.port!.write(serializeMessage(message), (error) => (error ? reject(error) : resolve()));
    });
  }

  async close(): Promise<void> {
    if (this.port) await closePort(this.port);
  }
}
