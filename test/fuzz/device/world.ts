// A board's sockets and clock, played from a tape. The tape is preloaded, so bytes that wait take no heap.
import { writeConsole } from "mcp-xs/native";
import { DATAGRAMS, FAULT, NEIGHBOUR, STDIO } from "./tape";

declare const TAPE: ArrayBuffer;

/** lwIP's window and send buffer. */
export const WINDOW_BYTES = 8192;

export class Line {
  socket: Stream | undefined;
  onReadable: any;
  onWritable: any;
  onError: any;
  /** Places on the tape: how far it has been read, been announced, and arrived. */
  at = 0;
  announced = 0;
  end = 0;
  room = 0;
  calling = false;
  connected = false;
  stalled = false;
  drained = false;
  ended = false;

  constructor(readonly number: number) {}

  /** Delivers one event, if there is one. */
  deliver(): boolean {
    const { socket } = this;
    if (socket === undefined || !this.connected) return false;
    if (!this.ended && (this.drained || (!this.stalled && this.room < WINDOW_BYTES))) {
      if (!this.stalled) this.room = WINDOW_BYTES;
      this.drained = false;
      this.onWritable.call(socket, this.room);
    } else if (this.announced < Math.min(this.end, this.at + WINDOW_BYTES)) {
      this.announced = Math.min(this.end, this.at + WINDOW_BYTES);
      this.onReadable.call(socket, this.announced - this.at);
    } else if (this.ended) {
      this.connected = false;
      this.onError.call(socket);
    } else return false;
    return true;
  }
}

export const world: any = {};

export function begin(): void {
  world.header = new Uint8Array(4);
  world.lines = Array.from({ length: DATAGRAMS }, (_, number) => new Line(number));
  world.timers = [];
  // It wraps in the first cases.
  world.ticks = 0x7fffffff - 100_000;
  world.listener = world.udp = world.datagram = undefined;
}

export function emit(kind: number, data: string | ArrayBuffer | Uint8Array): void {
  const bytes = typeof data === "string" ? ArrayBuffer.fromString(data) : data;
  const { header } = world;
  header[0] = kind;
  for (let at = 1; at < 4; at++) header[at] = bytes.byteLength >> ((at - 1) * 8);
  writeConsole(header);
  writeConsole(bytes);
}

/** It is reported as well as thrown, since a transport takes what a socket throws for a lost peer. */
function misuse(what: string): Error {
  emit(FAULT, what);
  return new Error(what);
}

/** A socket, a serial port or standard I/O. A port's number names the line. */
export class Stream {
  declare line: Line;

  constructor({ from, port = STDIO, onReadable, onWritable, onError }: any) {
    const line: Line = (this.line = from?.line ?? world.lines[port]);
    line.socket = this;
    line.onReadable = onReadable;
    line.onWritable = onWritable;
    line.onError = onError;
  }

  read(count: number): ArrayBuffer {
    const { line } = this;
    if (line.socket !== this || !(count > 0 && count <= line.announced - line.at)) throw misuse("a read of too much");
    return TAPE.slice(line.at, (line.at += count));
  }

  write(bytes: ArrayBuffer | Uint8Array): void {
    const { line } = this;
    if (line.socket !== this || bytes.byteLength > line.room) throw misuse("a write without room");
    if (line.ended) throw new Error("not connected");
    line.room -= bytes.byteLength;
    return emit(line.number, bytes);
  }

  close(): void {
    if (this.line.socket !== this) return;
    this.line.socket = this.line.onReadable = this.line.onWritable = this.line.onError = undefined;
    this.line.connected = false;
  }
}

export class Listener {
  declare onReadable: any;

  constructor({ onReadable }: any) {
    this.onReadable = onReadable;
    world.listener = this;
  }

  read(): object | undefined {
    const line = world.lines.find(({ calling }: Line) => calling);
    if (line === undefined) return undefined;
    line.calling = false;
    line.connected = true;
    return { line, remoteAddress: "127.0.0.1" };
  }

  close(): void {
    world.listener = undefined;
  }
}

export class UDP {
  declare onReadable: any;
  address = "127.0.0.1";

  constructor({ onReadable }: any) {
    this.onReadable = onReadable;
    world.udp = this;
  }

  arrive(line: number, start: number, end: number): void {
    world.datagram = TAPE.slice(start, end);
    world.datagram.address = this.address;
    world.datagram.port = line === NEIGHBOUR ? 5353 : line;
    return this.onReadable(1);
  }

  read(): ArrayBuffer | undefined {
    const { datagram } = world;
    world.datagram = undefined;
    return datagram;
  }

  write(bytes: Uint8Array, _address: string, port: number): void {
    if (bytes.byteLength > 1472) throw misuse("a datagram that is larger than a frame");
    return emit(port === 5353 ? NEIGHBOUR : port, bytes);
  }

  add(): void {}

  remove(): void {}

  close(): void {
    world.udp = undefined;
  }
}

export const Time = Object.freeze({
  get ticks(): number {
    return world.ticks;
  },
});

export const Timer = Object.freeze({
  set(callback: () => void, ms = 0): object {
    const timer = { callback, due: (world.ticks + ms) | 0 };
    world.timers.push(timer);
    return timer;
  },
  repeat(callback: () => void, ms: number): object {
    const timer: any = Timer.set(() => {
      timer.due = (world.ticks + ms) | 0;
      world.timers.push(timer);
      return callback();
    }, ms);
    return timer;
  },
  clear(timer: object | undefined): void {
    const at = world.timers.indexOf(timer);
    if (at >= 0) world.timers.splice(at, 1);
  },
});

export function resolve(host: string, callback: (address: string) => void): void {
  Timer.set(() => callback(host));
}

/** So that a seed gives the same run each time, and a case can know a session's id. */
export const randomBytes = (count: number) => new ArrayBuffer(count);
Math.random = () => 0.5;
