import Time from "time";
import { receive, refuse } from "../../src/dispatch";
import { tooLarge } from "../../src/errors";
import { account } from "../../src/held";
import { locate } from "../../src/json/locate";
import { CALL_BYTES } from "../../src/limits";
import type { Request } from "../../src/request";
import type { Server } from "../../src/server";
import { elapsed, type Transport } from "../../src/transport";
import { StreamChannel } from "../stream-channel";
import { LineReader, truncatedRequest, type Line } from "./line-reader";

/** One message a line, in both directions, for a peer that has the stream to itself. */
export class LineChannel extends StreamChannel {
  declare private readonly reader: LineReader;
  declare heldBytes: number;
  /** When the wait began for an unfinished call to make room. */
  declare private waitingSince: number | undefined;

  constructor(server: Server, transport: Transport) {
    super(server, transport);
    this.reader = new LineReader(server.limits.maxBodyBytes);
    this.caller = "local";
    this.shared = true;
    this.heldBytes = 0;
  }

  /** Whether all input has been handled and all output taken. */
  override get drained(): boolean {
    return this.readable === 0 && !this.input && !this.reader.line && this.heldBytes === 0 && this.flushed;
  }

  /** The calls for whose results the client still waits. A stream of notifications is none. */
  get owed(): Request[] {
    const calls = this.server.calls?.list ?? [];
    return calls.filter((call) => call.channel.root === this && !call.ended && call.allowedMs !== undefined);
  }

  get flushed(): boolean {
    return this.unsent === undefined && !this.blocked;
  }

  onWritable(count: number): void {
    this.writable = count;
    if (this.writeUnsent()) this.resume();
  }

  /** Handles the lines that have arrived, and returns the milliseconds until it should be called again. */
  advance(): number {
    const { reader } = this;
    let wait = Infinity;
    if (this.broken) this.close();
    while (this.flushed && !this.gone) {
      if (reader.line !== undefined) {
        wait = this.timeToWait(reader.line);
        if (wait > 0) break;
        wait = Infinity;
        this.deliver(reader.line);
      } else if (this.input !== undefined || this.readable > 0) {
        const input = this.input ?? this.fill();
        this.at = reader.read(input, this.at);
        if (this.at === input.byteLength) this.input = undefined;
      } else if (this.inputEnded && reader.heldBytes) reader.finish();
      else break;
    }
    account(this.server, this, reader.heldBytes);
    return wait;
  }

  sendLine(text: string, more: boolean): boolean {
    if (text !== "") this.writeText(more ? text : `${text}\n`);
    return this.unsent === undefined;
  }

  /** The line is left unfinished, so the peer's parser rejects it and finds the next. */
  abort(): void {
    if (this.gone) return;
    this.writeText("\n");
    this.skipMessage();
  }

  close(): void {
    if (this.gone) return;
    account(this.server, this, 0);
    this.shut();
  }

  /** A burst of slow calls waits its turn. Calls that do not end must not keep a cancellation from being read. */
  private timeToWait(line: Line): number {
    const { calls, limits } = this.server;
    if (
      calls === undefined ||
      calls.hasRoom(CALL_BYTES * 2 + limits.readBytes + (line.end - line.start) * 2) ||
      this.owed.every((call) => call.longWaits)
    ) {
      this.waitingSince = undefined;
      return 0;
    }
    // An answer or a notification may be what the calls wait for.
    if (!locate(line, ["id"]) || !locate(line, ["method"])) return 0;
    const now = Time.ticks;
    this.server.starved = true;
    return limits.stallMs - elapsed((this.waitingSince ??= now), now);
  }

  private deliver(line: Line): void {
    const { buffer, start, end, tail } = line;
    this.reader.line = undefined;
    account(this.server, this, 0);
    if (tail === undefined) return receive(this, buffer, start, end);
    refuse(truncatedRequest(this, buffer, start, end, tail), tooLarge(this.server.limits.maxBodyBytes));
  }
}
