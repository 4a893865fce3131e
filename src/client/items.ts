// A list's items, taken out of its reply as bytes and read one by one. So a page may be longer than any limit.
import { CLOSE_ARRAY, CLOSE_OBJECT, END, JsonCursor, OPEN_ARRAY, OPEN_OBJECT, type Span } from "../json/cursor";
import { locate } from "../json/locate";
import { Share } from "./budget";
import type { Call } from "./call";
import { badReply, cancelled } from "./errors";
import { copyOf } from "./json";

/** What a run of items takes beyond its bytes. */
const RUN_BYTES = 160;

/** Holds the items that have come and have not been used yet. */
export class Items extends Share {
  declare private readonly call: Call;
  declare private readonly member: string;
  declare private readonly use: (item: Span) => unknown;
  declare private readonly runs: Span[];
  declare private working: Promise<void> | undefined;

  /** `member` is the list's name in the result. If `use` returns a promise, the next item waits for that. */
  constructor(call: Call, member: string, use: (item: Span) => unknown) {
    super(call.budget);
    this.call = call;
    this.member = member;
    this.use = use;
    this.runs = [];
  }

  /** Cuts the whole items out of a reply, or with `more` out of the start of one. Returns where the rest now ends. */
  take(reply: Span, more: boolean): number {
    const { buffer } = reply;
    const list = locate(reply, ["result", this.member]);
    const cursor = list && new JsonCursor({ buffer, start: list.start, end: reply.end });
    if (cursor?.next() !== OPEN_ARRAY) return reply.end;
    const start = cursor.end;
    const end = endOfItems(cursor);
    const bytes = new Uint8Array(buffer, 0, reply.end);
    if (end > start) {
      this.hold(this.heldBytes + RUN_BYTES + end - start);
      this.runs.push(copyOf({ buffer, start, end }));
    }
    let rest = end;
    // The comma after the last of them may have come only now.
    while (bytes[rest] <= 0x20 || bytes[rest] === 0x2c) rest++;
    bytes.copyWithin(start, rest);
    if (more) this.used();
    return reply.end - (rest - start);
  }

  /** Resolves when no item waits. A failure stops the call. */
  used(): Promise<void> {
    return (this.working ??= Promise.resolve().then(() => this.work()));
  }

  /** Forgets the items that wait. */
  close(): void {
    this.runs.length = 0;
    this.count(0);
  }

  private async work(): Promise<void> {
    const { call, runs } = this;
    try {
      while (runs.length > 0) {
        const cursor = new JsonCursor(runs[0]);
        while (cursor.next() !== END && runs.length > 0 && !call.error) {
          cursor.skipValue(OPEN_OBJECT);
          await this.use(cursor.span());
        }
        if (runs.length > 0) this.count(this.heldBytes - RUN_BYTES - runs.shift()!.end);
      }
    } catch (thrown) {
      call.stop((thrown as Error) || cancelled());
    }
    this.working = undefined;
  }
}

/** From just within an array, where the last of its whole objects ends. Throws at an item that is no object. */
function endOfItems(cursor: JsonCursor): number {
  let { end } = cursor;
  for (let depth = 0, token; (token = cursor.next()) !== END;) {
    if (depth === 0 && token === CLOSE_ARRAY) break;
    if (depth === 0 && token !== OPEN_OBJECT) throw badReply("an item of its list is no object");
    if (token === OPEN_OBJECT || token === OPEN_ARRAY) depth++;
    else if ((token === CLOSE_OBJECT || token === CLOSE_ARRAY) && --depth === 0) end = cursor.end;
  }
  return end;
}
