import { encodeText } from "../../src/engine";
import { report } from "../report";
import type { RadioHolder } from "../signal";
import type { Network, NetworkUser } from "../start";
import { Clock } from "./clock";
import { hostLabel, otherLabel } from "./mdns/label";
import { Responder, type NameEvents } from "./mdns/responder";
import { Station, type LinkEvents, type StationOptions } from "./station";

export interface WifiOptions extends StationOptions {
  /** The HTTP transport's port, to announce. The default is 80. With false there is none, and nothing is announced. */
  readonly port?: number | false;
  /** With false the device is not announced, and has no NAME.local. */
  readonly mdns?: boolean;
  /** The time server, as HOST or HOST:PORT, or false for none. The default is pool.ntp.org. */
  readonly sntp?: string | false;
}

function checkSettings({ ssid, password = "" }: WifiOptions): void {
  if (typeof ssid !== "string" || ssid === "") throw new Error("there is no Wi-Fi name. Set one, and flash again.");
  if (encodeText(ssid).byteLength > 32) throw new Error("a Wi-Fi name has at most 32 bytes. Correct it.");
  if (encodeText(password).byteLength > 64) throw new Error("a Wi-Fi password has at most 64 bytes. Correct it.");
}

class WifiNetwork implements Network, LinkEvents, NameEvents {
  declare private readonly options: WifiOptions;
  declare private users: readonly NetworkUser[];
  declare private station: Station;
  declare private clock: Clock | undefined;
  declare private responder: Responder | undefined;
  declare private wantedLabel: string;
  declare private label: string;

  constructor(options: WifiOptions) {
    this.options = options;
  }

  get secret(): string | undefined {
    return this.options.password;
  }

  start(name: string, users: readonly NetworkUser[]): void {
    const { sntp = "pool.ntp.org" } = this.options;
    checkSettings(this.options);
    this.users = users;
    this.label = this.wantedLabel = hostLabel(name);
    if (sntp) this.clock = new Clock(sntp);
    this.station = new Station(this.options, this.label, this);
    (globalThis as RadioHolder).mcpXsRadio = this.station.radio;
  }

  onUp(address: string): void {
    const { port = 80, mdns = true } = this.options;
    for (const user of this.users) user.resume();
    this.clock?.resume();
    if (port === false) return report(`the address is ${address}`);
    if (mdns) this.responder = new Responder({ label: this.label, address, port }, this);
    else report(`serving MCP at ${this.url(address)}`);
  }

  onDown(): void {
    this.responder?.close();
    this.responder = undefined;
    this.clock?.pause();
    for (const user of this.users) user.pause();
  }

  onClaimed(address: string): void {
    const host = `${this.label}.local`;
    for (const user of this.users) user.answerTo(host);
    report(`serving MCP at ${this.url(address)} (${this.url(host)})`);
  }

  onTaken(): string {
    const taken = this.label;
    this.label = otherLabel(this.wantedLabel, taken, this.station.radio.MAC);
    report(`another device is ${taken}.local, so trying ${this.label}.local. Give each board a name of its own.`);
    return this.label;
  }

  private url(host: string): string {
    const { port = 80 } = this.options;
    return `http://${host}${port === 80 ? "" : `:${port}`}/mcp`;
  }
}

/**
 * A Wi-Fi network that is joined without blocking and rejoined after every loss, with mDNS and the date.
 *
 * @example startBoard(app, { transports: [http()], token, network: wifi({ ssid, password }) });
 */
export function wifi(options: WifiOptions): Network {
  return new WifiNetwork(options);
}
