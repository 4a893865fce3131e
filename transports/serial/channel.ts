import Time from "time";
import { encodeText } from "../../src/engine";
import { PARSE_ERROR, type RpcError } from "../../src/errors";
import { elapsed } from "../../src/transport";
import { LineChannel } from "../stdio/line-channel";
import { NoiseFilter } from "./noise-filter";

/** Lines on a wire, where bytes get lost, noise comes between them, and the far end may echo. */
export class SerialChannel extends LineChannel {
  private readonly filter = new NoiseFilter();
  /** Counted from when all input was handled, since a handler may keep the port from being read. */
  private quietSince: number | undefined;

  override advance(): number {
    const wait = super.advance();
    if (!this.filter.midLine || this.readable > 0 || this.input !== undefined) return wait;
    const now = Time.ticks;
    const left = this.server.limits.stallMs - elapsed((this.quietSince ??= now), now);
    if (left > 0) return Math.min(left, wait);
    // Its sender has gone, and the next one's message must not be taken for the rest of it.
    this.input = this.filter.pass(encodeText("\n"));
    this.at = 0;
    return super.advance();
  }

  /** Garbage gets no answer, since a terminal or a modem would answer that with more. */
  override refuse(error: RpcError, id?: unknown): void {
    if (id !== undefined && error.code !== PARSE_ERROR) return super.refuse(error, id);
  }

  protected override fill(): ArrayBuffer {
    this.quietSince = undefined;
    return (this.input = this.filter.pass(super.fill()));
  }
}
