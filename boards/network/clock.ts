// SNTP (RFC 4330). Only the date depends on it: time-outs count ticks.
import resolve from "embedded:x-mcp-xs/resolve";
import Time from "time";
import { randomBytes } from "../../src/engine";
import { Backoff } from "../../src/backoff";
import { report } from "../report";
import { Alarm } from "./alarm";
import { openSocket, sendOrLose, type Datagram, type Socket } from "./datagrams";

const PACKET_BYTES = 48;
const ORIGINATE = 24;
const TRANSMIT = 40;
const VERSION_4_CLIENT = 0x23;
const SERVER_MODE = 4;
const UNSYNCHRONISED = 3;
const SECONDS_1900_TO_1970 = 2208988800;

/** Jitter halves a pause at most, and a client may not ask more often than every 15 seconds. */
const FIRST_PAUSE_MS = 30_000;
const LONGEST_PAUSE_MS = 3_600_000;
const REFRESH_MS = 6 * 3_600_000;

/** The Unix time in a server's answer to the request that carried `nonce`. */
function readTime(packet: ArrayBuffer, nonce: Uint8Array): number | undefined {
  if (packet.byteLength < PACKET_BYTES) return undefined;
  const bytes = new Uint8Array(packet);
  const stratum = bytes[1];
  if ((bytes[0] & 7) !== SERVER_MODE || bytes[0] >> 6 === UNSYNCHRONISED || stratum < 1 || stratum > 15) return;
  if (!nonce.every((byte, at) => bytes[ORIGINATE + at] === byte)) return undefined;
  const seconds = new DataView(packet).getUint32(TRANSMIT);
  // Unsigned arithmetic carries the count over its wrap in 2036.
  return seconds === 0 ? undefined : (seconds - SECONDS_1900_TO_1970) >>> 0;
}

/** Sets the date while the network is there. */
export class Clock extends Alarm {
  /** A name or an IPv4 address, with a port if it is not 123. */
  private readonly server: string;
  private readonly backoff = new Backoff(FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
  private online = false;
  private resolving = false;
  private unanswered = 0;
  private socket: Socket | undefined;

  constructor(server: string) {
    super();
    this.server = server;
  }

  resume(): void {
    this.online = true;
    if (!this.waiting) this.wakeIn(0);
  }

  pause(): void {
    this.online = false;
    this.closeSocket();
  }

  protected wake(): void {
    this.closeSocket();
    if (!this.online) return;
    if (this.unanswered++ === 2) {
      report(`no date from ${this.server}, so timestamps may be wrong. Let the board reach it, or name another.`);
    }
    this.wakeIn(this.backoff.next());
    if (this.resolving) return;
    const [host, port = 123] = this.server.split(":");
    this.resolving = true;
    resolve(host, (address) => {
      this.resolving = false;
      if (address !== undefined && this.online) this.ask(address, Number(port));
    });
  }

  private ask(address: string, port: number): void {
    // The server repeats this field, so only those who saw the request can answer it.
    const nonce = new Uint8Array(randomBytes(8));
    const request = new Uint8Array(PACKET_BYTES);
    request[0] = VERSION_4_CLIENT;
    request.set(nonce, TRANSMIT);
    try {
      this.socket = openSocket(0, (datagram) => this.receive(datagram, nonce));
    } catch {
      // No socket is free now. The next attempt is already set.
      return;
    }
    sendOrLose(this.socket, request, address, port);
  }

  private receive(datagram: Datagram, nonce: Uint8Array): void {
    const seconds = this.unanswered > 0 ? readTime(datagram, nonce) : undefined;
    if (seconds === undefined) return;
    Time.set(seconds);
    this.unanswered = 0;
    this.backoff.reset();
    this.wakeIn(REFRESH_MS);
    // Not at once, since the socket is being read.
    Promise.resolve().then(() => this.closeSocket());
  }

  private closeSocket(): void {
    this.socket?.close();
    this.socket = undefined;
  }
}
