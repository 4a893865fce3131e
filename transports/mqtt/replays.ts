// QoS 1 delivers at least once. A sender's second try reaches the device as a new packet, with another id and
// without the DUP flag, so a request is known again by its content.
import { Digest } from "crypt";
import Time from "time";
import { encodeBase64 } from "../../src/engine";
import type { Span } from "../../src/json/cursor";
import type { Server, Service } from "../../src/server";
import { elapsed } from "../../src/transport";

/** Long enough for a sender to notice a dead connection, reconnect and send again. */
const REMEMBERED_MS = 120_000;
const RECORD_BYTES = 144;

/** A request that has run, or is running. */
export interface Run {
  /** A short digest of its reply topic, and then one of the whole request. */
  readonly key: string;
  /** When it ended. Undefined until then. */
  endedAt: number | undefined;
  /** Undefined if it was not kept. */
  reply: string | undefined;
}

function digestOf(size: number, ...parts: (Uint8Array | null)[]): string {
  const digest = new Digest("SHA256");
  for (const part of parts) if (part) digest.write(part);
  return encodeBase64(new Uint8Array(digest.close(), 0, size));
}

export function keyOf(topic: Uint8Array, correlation: Uint8Array | null, { buffer, start, end }: Span): string {
  return digestOf(3, topic) + digestOf(9, topic, correlation, new Uint8Array(buffer, start, end - start));
}

/** The last requests that came at QoS 1, oldest first. They outlive a connection, as a sender's retries do. */
export class Replays implements Service {
  declare private readonly server: Server;
  declare private runs: Run[];
  declare private heldBytes: number;

  constructor(server: Server) {
    this.server = server;
    this.runs = [];
    this.heldBytes = 0;
  }

  find(key: string): Run | undefined {
    return this.runs.find((run) => run.key === key);
  }

  begin(key: string): Run {
    const { runs } = this;
    const oldest = runs.length < this.server.limits.maxCalls * 2 ? -1 : runs.findIndex(hasEnded);
    if (oldest >= 0) runs.splice(oldest, 1);
    const run = { key, endedAt: undefined, reply: undefined };
    runs.push(run);
    this.account();
    return run;
  }

  end(run: Run, reply: string | undefined): void {
    run.endedAt = Time.ticks;
    if (reply !== undefined && reply.length <= this.server.limits.maxBodyBytes >> 3) run.reply = reply;
    this.account();
    this.server.pollIn(REMEMBERED_MS);
  }

  forget(run: Run): void {
    this.keep((other) => other !== run);
  }

  /** For a client that has started afresh, and will use its ids again. */
  forgetClient(topic: Uint8Array): void {
    const start = digestOf(3, topic);
    this.keep(({ key }) => !key.startsWith(start));
  }

  poll(now: number): number {
    const left = ({ endedAt }: Run): number => (endedAt === undefined ? Infinity : REMEMBERED_MS - elapsed(endedAt, now));
    this.keep((run) => left(run) > 0);
    return this.runs.reduce((least, run) => Math.min(least, left(run)), Infinity);
  }

  shed(): void {
    this.account(0);
  }

  private keep(wanted: (run: Run) => boolean): void {
    this.runs = this.runs.filter(wanted);
    this.account();
  }

  /** Keeps the newest replies that fit into `room`, and counts what is held. */
  private account(room = this.server.limits.maxBodyBytes >> 2): void {
    const { runs } = this;
    let bytes = 0;
    for (let at = runs.length - 1; at >= 0; at--) {
      const size = runs[at].reply?.length ?? 0;
      if (bytes + size > room) runs[at].reply = undefined;
      else bytes += size;
    }
    bytes += runs.length * RECORD_BYTES;
    if (bytes !== this.heldBytes) this.server.hold(bytes - this.heldBytes);
    this.heldBytes = bytes;
  }
}

function hasEnded(run: Run): boolean {
  return run.endedAt !== undefined;
}
