import Time from "time";
import { encodeText } from "../../engine";
import type { Server, Service } from "../../server";
import { elapsed } from "../../transport";

interface Kept<Value> {
  readonly value: Value;
  readonly bytes: number;
  readonly until: number;
}

/** What an item takes beyond its value and its key. */
const ITEM_BYTES = 256;

/** Values that are kept for a while, within `maxKeptBytes`. The oldest make room, and all go when memory is short. */
export abstract class Shelf<Value> implements Service {
  declare protected readonly server: Server;
  declare private readonly items: Map<string, Kept<Value>>;
  declare private bytes: number;

  constructor(server: Server) {
    this.server = server;
    this.items = new Map();
    this.bytes = 0;
  }

  get(key: string): Value | undefined {
    const kept = this.items.get(key);
    return kept !== undefined && elapsed(Time.ticks, kept.until) > 0 ? kept.value : undefined;
  }

  /** Returns whether there was room. */
  put(key: string, value: Value, valueBytes: number, keepMs: number): boolean {
    const { server, items } = this;
    const bytes = ITEM_BYTES + encodeText(key).byteLength + valueBytes;
    const { maxKeptBytes, maxHeldBytes } = server.limits;
    // Half of the memory stays free for requests.
    const fits = (): boolean => this.bytes + bytes <= maxKeptBytes && server.hasRoom(bytes + (maxHeldBytes >> 1));
    this.remove(key);
    for (const [other, kept] of items)
      if (bytes <= maxKeptBytes && !fits() && this.mayGo(kept.value)) this.remove(other);
    if (!fits()) return false;
    items.set(key, { value, bytes, until: (Time.ticks + keepMs) | 0 });
    this.bytes += bytes;
    server.hold(bytes);
    server.pollIn(keepMs);
    return true;
  }

  remove(key: string): void {
    const kept = this.items.get(key);
    if (kept === undefined) return;
    this.items.delete(key);
    this.bytes -= kept.bytes;
    this.server.hold(-kept.bytes);
    this.onRemoved?.(kept.value);
  }

  poll(now: number): number {
    let next = Infinity;
    for (const [key, { until }] of this.items) {
      if (elapsed(now, until) > 0) next = Math.min(next, elapsed(now, until));
      else this.remove(key);
    }
    return next;
  }

  shed(): void {
    for (const [key, { value }] of this.items) if (this.mayGo(value)) this.remove(key);
  }

  close(): void {
    for (const key of this.items.keys()) this.remove(key);
  }

  /** Whether a value may be dropped before its time. */
  protected abstract mayGo(value: Value): boolean;

  protected onRemoved?(value: Value): void;
}
