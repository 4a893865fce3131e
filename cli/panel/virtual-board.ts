// What the panel knows of the simulated device. It outlives the device, which `--watch` starts again.
import type { Socket } from "node:net";
import { CallList, type Call } from "./calls";
import { cardsOf, type Card } from "./cards";
import type { About, FrameKind, PartReport, PinReport } from "./link";

/** All that the page shows. */
export interface View extends Partial<About> {
  running: boolean;
  cards: Card[];
  calls: Call[];
  heap: { samples: [at: number, used: number][]; limit: number; spanMs: number };
}

const HEAP_SPAN_MS = 60_000;
const HEAP_STEP_MS = 200;
/** The device's send buffer, and so the most that a frame has. */
const MOST_FRAME_BYTES = 8192;

/** Calls `onFrame` for each frame, and drops a peer that sends anything else. */
function readFrames(socket: Socket, onFrame: (kind: FrameKind, text: string) => void): void {
  let input = Buffer.alloc(0);
  socket.on("data", (chunk: Buffer) => {
    input = Buffer.concat([input, chunk]);
    while (!socket.destroyed) {
      const [head, kind, length] = /^([a-z-]+) (\d+)\n/.exec(input.toString("latin1", 0, 32)) ?? [];
      if (head ? Number(length) > MOST_FRAME_BYTES : input.length >= 32) return void socket.destroy();
      if (!head || input.length < head.length + Number(length)) return;
      const text = input.toString("utf8", head.length, head.length + Number(length));
      input = input.subarray(head.length + Number(length));
      onFrame(kind as FrameKind, text);
    }
  });
}

export class VirtualBoard {
  private device: Socket | undefined;
  private about: About | undefined;
  private parts: PartReport[] = [];
  private pins = new Map<number, PinReport>();
  private arrivingPins = new Map<number, PinReport>();
  private isIntroduced = false;
  private readonly applied = new Map<number | string, number>();
  private readonly list = new CallList();
  private readonly heap: View["heap"] = { samples: [], limit: 0, spanMs: HEAP_SPAN_MS };

  constructor(
    private readonly key: string,
    private readonly onChange: () => void,
  ) {}

  view(): View {
    const cards = cardsOf(this.parts, this.pins, this.applied);
    return { ...this.about, running: this.device !== undefined, cards, calls: this.list.calls, heap: this.heap };
  }

  /** Sets an input. Returns false if the page has no such control, or the value is out of its range. */
  set(key: unknown, value: unknown): boolean {
    const control = this.view()
      .cards.flatMap(({ controls = [] }) => controls)
      .find((each) => each.key === key);
    if (!control || typeof value !== "number" || (value - control.min) * (value - control.max) > 0) return false;
    this.applied.set(control.key, value);
    this.tell(control.key, value);
    this.onChange();
    return true;
  }

  accept(socket: Socket): void {
    socket.setNoDelay().on("error", () => socket.destroy());
    socket.on("close", () => {
      if (this.device === socket) this.device = undefined;
      this.onChange();
    });
    readFrames(socket, (kind, text) => {
      if (socket === this.device) this.take(kind, text);
      else if (kind === "key" && text === this.key) this.attach(socket);
      else socket.destroy();
      this.onChange();
    });
  }

  private attach(socket: Socket): void {
    this.device?.destroy();
    this.device = socket;
    this.parts = [];
    this.pins = new Map();
    this.arrivingPins = new Map();
    this.isIntroduced = false;
  }

  private tell(key: number | string, value: number): void {
    const index = this.parts.flatMap(({ quantities = [] }) => quantities).findIndex((each) => each.key === key);
    if (typeof key === "string" && index < 0) return;
    this.device?.write(new Uint8Array(Float64Array.of(typeof key === "number" ? key : -1 - index, value).buffer));
  }

  private take(kind: FrameKind, text: string): void {
    if (kind === "about") this.about = JSON.parse(text);
    else if (kind === "part") this.parts.push(JSON.parse(text));
    else if (kind === "pin") this.takePin(JSON.parse(text));
    else if (kind === "pins-end") this.endPins();
    else if (kind === "heap") this.takeHeap(JSON.parse(text));
    else if (kind === "call") this.list.begin(text);
    else if (kind === "request") this.list.request(text);
    else if (kind === "reply") this.list.reply(text);
  }

  private takePin(report: PinReport): void {
    this.arrivingPins.set(report.pin, report);
  }

  private endPins(): void {
    this.pins = this.arrivingPins;
    this.arrivingPins = new Map();
    // The world stays as it was when the device starts again.
    if (!this.isIntroduced) for (const [key, value] of this.applied) this.tell(key, value);
    this.isIntroduced = true;
  }

  private takeHeap([used, limit]: [number, number]): void {
    const now = Date.now();
    const { samples } = this.heap;
    this.heap.limit = limit;
    if (now - (samples.at(-1)?.[0] ?? 0) >= HEAP_STEP_MS) samples.push([now, used]);
    while (now - samples[0][0] > HEAP_SPAN_MS) samples.shift();
  }
}
