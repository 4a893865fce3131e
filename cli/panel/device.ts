// The panel's end in the simulated device. It is bundled with the app, so it follows the rules of device code. It keeps
// no history, and what the connection has no room for is dropped or sent later.
import TCP from "embedded:io/socket/tcp";
import Timer from "timer";
import board from "mcp-xs/board";
import { heap } from "mcp-xs/native";
import { isPart, type Part } from "../../boards/hardware/part";
import { cautionAbout } from "../../boards/hardware/pin-rules";
import type { SimulatedSensor } from "../../host-sim/pins/sensor";
import { wiring } from "../../host-sim/pins/wiring";
import type { App } from "../../src/app";
import { encodeText } from "../../src/engine";
import { deepFreeze } from "../../src/freeze";
import { toJson } from "../../src/json/writer";
import { joinLayers } from "../../src/layers";
import type { Request } from "../../src/request";
import type { RunningServer } from "../../src/serve";
import type { Server, Service } from "../../src/server";
import { EVENT, type Transport } from "../../src/transport";
import { SETTING_BYTES, type FrameKind, type LinkAddress, type PartReport } from "./link";

const HEAP_MS = 500;
const MOST_REQUEST_BYTES = 1024;
const MOST_REPLY_CHARS = 400;
const MOST_LABEL_CHARS = 200;
/** Calls leave this much of the send buffer to the pins. */
const RESERVED_BYTES = 2048;

/** Made while the app loads, so it costs no heap. */
interface Plan extends LinkAddress {
  readonly parts: readonly string[];
  readonly quantityKeys: readonly string[];
}

class Link implements Service {
  declare private socket: TCP | undefined;
  declare private plan: Plan;
  declare private room: number;
  /** How many parts have been reported, or -1 before the key has gone. */
  declare private introduced: number;
  declare private pinsAreDue: boolean;
  declare private timer: Timer;

  constructor(private readonly server: Server) {
    this.room = 0;
    this.introduced = -1;
    this.pinsAreDue = true;
  }

  open(plan: Plan): void {
    this.plan = plan;
    this.timer = Timer.repeat(() => this.report(), HEAP_MS);
    this.socket = new TCP({
      address: "127.0.0.1",
      port: plan.port,
      nodelay: true,
      onReadable: (bytes: number) => this.receive(bytes),
      onWritable: (bytes: number) => {
        this.room = bytes;
        this.catchUp();
      },
      onError: () => this.close(),
    });
    wiring().onChange = () => {
      // Later, because a handler may be deep in the stack.
      if (!this.pinsAreDue) Timer.schedule(this.timer, 10, HEAP_MS);
      this.pinsAreDue = true;
    };
    for (const transport of this.server.transports) this.overhear(transport);
  }

  close(): void {
    wiring().onChange = undefined;
    Timer.clear(this.timer);
    this.socket?.close();
    this.socket = undefined;
    this.room = 0;
  }

  sawRequest({ id, method, params, buffer, start, end }: Request): void {
    const length = Math.min(end - start, MOST_REQUEST_BYTES);
    if (this.room < RESERVED_BYTES + length) return;
    this.send("call", `${label(id)}\n${label(method)}\n${label(params?.name)}`);
    this.send("request", new Uint8Array(buffer, start, length));
  }

  private overhear(transport: Transport): void {
    const { send } = transport;
    const value: Transport["send"] = (channel, text, more, status) => {
      if (status !== EVENT && this.room > RESERVED_BYTES && text.startsWith('{"jsonrpc"')) {
        this.send("reply", text.length > MOST_REPLY_CHARS ? text.slice(0, MOST_REPLY_CHARS) : text);
      }
      return send.call(transport, channel, text, more, status);
    };
    // The method on its prototype is frozen, so an assignment would throw.
    Object.defineProperty(transport, "send", { value });
  }

  private receive(bytes: number): void {
    for (; bytes >= SETTING_BYTES; bytes -= SETTING_BYTES) {
      const setting = new Float64Array(this.socket!.read(SETTING_BYTES) as ArrayBuffer);
      wiring().apply(setting[0] < 0 ? this.plan.quantityKeys[-1 - setting[0]] : setting[0], setting[1]);
    }
  }

  private report(): void {
    this.catchUp();
    const { used, free } = heap();
    this.send("heap", `[${used},${used + free}]`);
  }

  private catchUp(): void {
    const { key, parts } = this.plan;
    if (this.introduced < 0) {
      if (!this.send("key", key)) return;
      this.send("about", toJson({ name: label(this.server.name), board: board.name }));
      this.introduced = 0;
    }
    for (; this.introduced < parts.length; this.introduced++) if (!this.send("part", parts[this.introduced])) return;
    if (!this.pinsAreDue) return;
    for (const [pin, wire] of wiring().open) if (!this.send("pin", toJson({ pin, ...wire.state() }))) return;
    this.pinsAreDue = !this.send("pins-end", "");
  }

  private send(kind: FrameKind, payload: string | Uint8Array): boolean {
    const bytes = typeof payload === "string" ? encodeText(payload) : payload;
    const head = encodeText(`${kind} ${bytes.byteLength}\n`);
    if (head.byteLength + bytes.byteLength > this.room) return false;
    this.room -= head.byteLength + bytes.byteLength;
    try {
      this.socket!.write(head);
      if (bytes.byteLength > 0) this.socket!.write(bytes as ArrayBuffer);
    } catch {
      // The server has gone, and onError is on its way. That must not fail a client's call.
      this.room = 0;
    }
    return true;
  }
}

function label(value: unknown): string {
  return typeof value === "string" ? value.slice(0, MOST_LABEL_CHARS) : "";
}

function inspect(request: Request): void {
  request.server.started(Link)?.sawRequest(request);
}

function reportOf({ type, definition }: Part): PartReport {
  const { driver, options, ...plain } = definition as PartReport & { driver?: typeof SimulatedSensor; options: object };
  const caution = plain.pin === undefined ? undefined : cautionAbout(board, plain.pin);
  // A frame has to fit in the send buffer.
  const description = plain.description?.slice(0, 500);
  return { ...plain, type, description, caution, quantities: driver?.quantities?.(options) };
}

/** The app, reporting to the panel at this address. */
export function withPanel(app: App, address: LinkAddress): App {
  // The simulator's start explains what is wrong with it.
  if (!Array.isArray(app?.extensions)) return app;
  const reports = app.extensions.filter(isPart).map(reportOf);
  const quantityKeys = reports.flatMap(({ quantities = [] }) => quantities.map(({ key }) => key));
  const plan: Plan = deepFreeze({ ...address, parts: reports.map((report) => toJson(report)), quantityKeys });
  const start = (server: RunningServer): void => (server as Server).service(Link).open(plan);
  const extensions = [...app.extensions, { start }];
  return deepFreeze({ ...app, extensions, inspect: joinLayers([{ inspect }, app]).inspect });
}
