import { Buffer } from "node:buffer";
import type { Readable, Writable } from "node:stream";

/** The ESP32's receive window and send buffer. */
const STREAM_BYTES = 8192;

const NOTHING = Buffer.alloc(0);

type Bytes = ArrayBufferLike | ArrayBufferView;

export interface Callbacks {
  onReadable?(bytes: number): void;
  onWritable?(bytes: number): void;
  onEnd?(): void;
}

function viewOf(bytes: Bytes): Uint8Array {
  if (bytes instanceof Uint8Array) return bytes;
  if (ArrayBuffer.isView(bytes)) return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  if (typeof bytes?.byteLength !== "number") throw new TypeError("this is no buffer");
  return new Uint8Array(bytes);
}

// Streams with a callback or output due. They share one turn of Node's loop.
let due: Stream[] = [];

function runDue(): void {
  const streams = due;
  due = [];
  for (const stream of streams) stream.runTurn();
}

/** What a TCP socket and standard I/O have in common: Node's streams behind a board's buffers and callbacks. */
export class Stream {
  /** Nothing more will arrive. */
  ended = false;
  #owner: unknown;
  #callbacks: Callbacks = {};
  /** Its first STREAM_BYTES have arrived; the rest counts as still on the wire. */
  #input: Buffer | undefined;
  #arrived = false;
  #drained = false;
  #endTold = false;
  #posted = false;
  #delivering = false;
  #receiving = false;
  /** Written in this turn. */
  #output: Buffer[] = [];
  /** Written, and not yet taken by the kernel. */
  #unsent = 0;

  constructor(
    private readonly source: Readable,
    private readonly sink: Writable,
    private readonly writableAfterEnd: boolean,
  ) {
    const end = (): void => {
      this.ended = true;
      this.#post();
    };
    source
      .on("data", (chunk: Buffer) => this.#receive(chunk))
      .on("end", end)
      .on("error", end);
    sink.on("error", end);
  }

  get unread(): number {
    return this.#input === undefined ? 0 : Math.min(this.#input.length, STREAM_BYTES);
  }

  /** Sends the callbacks to a new owner, and tells it what there is to read. */
  own(owner: unknown, callbacks: Callbacks): void {
    this.#owner = owner;
    this.#callbacks = callbacks;
    this.#arrived = true;
    this.#post();
  }

  announceRoom(): void {
    this.#drained = true;
    if (!this.#receiving) this.#post();
  }

  read(wanted: number | Bytes = this.unread): ArrayBuffer | number | undefined {
    const input = this.#input;
    if (input === undefined) return undefined;
    const count = typeof wanted === "object" ? wanted.byteLength : Math.trunc(wanted);
    if (!(count > 0 && count <= this.unread)) throw new Error(`cannot read ${count} bytes of ${this.unread}`);
    this.#consume(input, count);
    if (typeof wanted === "object") return input.copy(viewOf(wanted), 0, 0, count);
    const whole = input.buffer as ArrayBuffer;
    return whole.byteLength === count ? whole : whole.slice(input.byteOffset, input.byteOffset + count);
  }

  write(bytes: Bytes): number {
    const view = viewOf(bytes);
    const room = STREAM_BYTES - this.#unsent;
    if (view.length > room) throw new Error(`would block: cannot write ${view.length} bytes into room for ${room}`);
    // A copy, because the caller may reuse its buffer at once.
    const copy = Buffer.allocUnsafe(view.length);
    copy.set(view);
    this.#output.push(copy);
    this.#unsent += copy.length;
    if (!this.#delivering) this.#post();
    return room - copy.length;
  }

  /** Stops the callbacks. What was written is handed on, unless `discard`. */
  close(discard: boolean): void {
    this.#callbacks = {};
    this.#input = undefined;
    this.source.removeAllListeners("data");
    if (discard) this.#output = [];
    this.#flush();
  }

  runTurn(): void {
    this.#posted = false;
    this.#deliver();
  }

  #post(): void {
    if (this.#posted) return;
    this.#posted = true;
    if (due.push(this) === 1) setImmediate(runDue);
  }

  #receive(chunk: Buffer): void {
    this.#arrived ||= this.unread < STREAM_BYTES;
    this.#input = this.#input === undefined ? chunk : Buffer.concat([this.#input, chunk]);
    // A second turn tells of the room that the first one's reply has left, which saves a turn of Node's loop.
    this.#receiving = true;
    this.#deliver();
    this.#receiving = false;
    if (this.#drained) this.#deliver();
    if (this.unread === STREAM_BYTES) this.source.pause();
  }

  #consume(input: Buffer, count: number): void {
    this.#input = count === input.length ? undefined : input.subarray(count);
    this.#arrived ||= input.length > STREAM_BYTES;
    if (this.#arrived || this.ended) this.#post();
    if (input.length >= STREAM_BYTES && this.unread < STREAM_BYTES) this.source.resume();
  }

  #deliver(): void {
    const arrived = this.#arrived;
    const drained = this.#drained && (this.writableAfterEnd || !this.ended);
    this.#arrived = this.#drained = false;
    this.#delivering = true;
    if (arrived && this.unread > 0) this.#callbacks.onReadable?.call(this.#owner, this.unread);
    if (drained) this.#callbacks.onWritable?.call(this.#owner, STREAM_BYTES - this.#unsent);
    if (this.ended && this.unread === 0 && !this.#endTold && this.#callbacks.onEnd) {
      this.#endTold = true;
      this.#callbacks.onEnd.call(this.#owner);
    }
    this.#delivering = false;
    this.#flush();
  }

  #flush(): void {
    const output = this.#output;
    if (output.length === 0) return;
    this.#output = [];
    const bytes = output.length === 1 ? output[0] : Buffer.concat(output);
    // The kernel nearly always takes it at once, and a write with a callback costs a tick.
    this.sink.write(bytes);
    if (this.sink.writableLength === 0) this.#sent(bytes.length);
    else this.sink.write(NOTHING, () => this.#sent(bytes.length));
  }

  #sent(count: number): void {
    this.#unsent -= count;
    this.announceRoom();
  }
}
