import { openConsole, readConsole, writeConsole } from "mcp-xs/native";
import Timer from "timer";
import { encodeText } from "../../src/engine";
import { installConsole } from "../console";
import type { ByteStream } from "../stream-channel";

export interface PortCallbacks {
  onReadable(count: number): void;
  onWritable(count: number): void;
}

const IDLE_MS = 10;
const READ_BYTES = 256;
/** The size of the UART's queue. A write blocks until it has left, so this bounds the time that one turn takes. */
const WRITE_BYTES = 128;
const MAX_WAITING_LOG_CHARS = 1024;
const LF = 0x0a;

/** Every log line but the board's own is marked, so that neither a client nor this port takes one for a message. */
function markLog(text: string): string {
  if (text.startsWith("mcp-xs: ") && !text.includes("\n")) return `${text}\n`;
  return `# ${text.replaceAll("\n", "\n# ")}\n`;
}

/** The console as an ECMA-419 serial port. It takes over `console`, whose lines then go out between messages. */
export class ConsolePort implements ByteStream {
  private readonly callbacks: PortCallbacks;
  private readonly timer: Timer;
  private received: ArrayBuffer | undefined;
  private wrote = true;
  private midMessage = false;
  private waitingLog = "";
  private droppedLogs = 0;

  constructor(options: PortCallbacks & { baud: number }) {
    openConsole(options.baud);
    this.callbacks = options;
    this.timer = Timer.repeat(() => this.turn(), IDLE_MS);
    installConsole((text) => this.log(text));
  }

  read(count: number): ArrayBuffer {
    const received = this.received!;
    this.received = count < received.byteLength ? received.slice(count) : undefined;
    return received.slice(0, count);
  }

  write(bytes: ArrayBuffer | Uint8Array): void {
    writeConsole(bytes);
    this.wrote = true;
    this.midMessage = (bytes instanceof Uint8Array ? bytes : new Uint8Array(bytes))[bytes.byteLength - 1] !== LF;
    if (!this.midMessage) this.flushLog();
    this.hurry();
  }

  close(): void {
    Timer.clear(this.timer);
    if (this.midMessage) writeConsole(encodeText("\n"));
    this.midMessage = false;
    this.flushLog();
  }

  private turn(): void {
    const { callbacks, wrote } = this;
    const arrived = this.received === undefined && (this.received = readConsole(READ_BYTES));
    this.wrote = false;
    if (arrived) {
      this.hurry();
      callbacks.onReadable(arrived.byteLength);
    }
    if (wrote) callbacks.onWritable(WRITE_BYTES);
  }

  private hurry(): void {
    Timer.schedule(this.timer, 1, IDLE_MS);
  }

  private log(text: string): void {
    if (!this.midMessage) writeConsole(encodeText(markLog(text)));
    else if (this.waitingLog.length + text.length > MAX_WAITING_LOG_CHARS) this.droppedLogs++;
    else this.waitingLog += markLog(text);
  }

  private flushLog(): void {
    const { waitingLog, droppedLogs } = this;
    this.waitingLog = "";
    this.droppedLogs = 0;
    if (waitingLog) writeConsole(encodeText(waitingLog));
    if (droppedLogs) this.log(`mcp-xs: ${droppedLogs} log lines were dropped while a long message went out`);
  }
}
