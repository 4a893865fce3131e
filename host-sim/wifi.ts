// A board's Wi-Fi interface and resolver, on both engines. They have the faults of the ESP32's in the SDK.
import Timer from "timer";

/** The simulated network. A test changes it, and calls `dropLink` when the access point goes away. */
export const accessPoint = {
  /** How it meets the next attempt to join. */
  mode: "accept" as "accept" | "refuse" | "ignore" | "withhold address",
  /** As on a board, a change causes no event. */
  address: "127.0.0.1" as string | undefined,
  password: undefined as string | undefined,
  dropLink(): void {},
};

const DISCONNECTED = 200;
const CONNECTING = 300;
const ASSOCIATED = 400;
const HAS_ADDRESS = 500;
const EVENT_MS = 5;

/** embedded:network/interface/wifi. It carries no traffic: sockets are the desktop's. */
export class WiFi {
  connection = DISCONNECTED;
  readonly MAC = "02:00:00:a1:b2:c3";
  private readonly onChanged: ((property: string) => void) | undefined;

  constructor(options: { onChanged?(property: string): void }) {
    this.onChanged = options.onChanged;
    accessPoint.dropLink = () => this.post(DISCONNECTED);
  }

  get address(): string | undefined {
    if (this.connection < ASSOCIATED) return undefined;
    return (this.connection === HAS_ADDRESS && accessPoint.address) || "FE80::A1:B2C3";
  }

  get RSSI(): number | undefined {
    return this.connection < ASSOCIATED ? undefined : -55;
  }

  configure({ hostname = "" }: { hostname?: string }): void {
    if (hostname.length > 32) throw new Error("set hostname failed");
  }

  connect(options: { SSID: string; password?: string }): void {
    if (this.connection === CONNECTING) throw new Error("already connecting");
    this.connection = CONNECTING;
    const { mode, password } = accessPoint;
    const given = "password" in options ? String(options.password) : undefined;
    if (mode === "refuse" || given !== password) this.post(DISCONNECTED);
    else if (mode !== "ignore") this.post(ASSOCIATED, mode === "accept" ? HAS_ADDRESS : undefined);
  }

  disconnect(): void {
    if (this.connection !== DISCONNECTED) this.post(DISCONNECTED);
    this.connection = DISCONNECTED;
  }

  private post(connection: number, next?: number): void {
    Timer.set(() => {
      if (connection === this.connection) return;
      this.connection = connection;
      if (next !== undefined) this.post(next);
      this.onChanged?.("connection");
    }, EVENT_MS);
  }
}

/** Knows only IPv4 addresses, so that a simulated board asks no time server but one that it is pointed at. */
export function resolve(host: string, callback: (address: string | undefined) => void): void {
  const isAddress = host.split(".").every((part) => String(Number(part) & 0xff) === part);
  Timer.set(() => callback(isAddress ? host : undefined), 0);
}

/** `Time.set`. The desktop's clock is left alone. */
export function setTime(seconds: number): void {
  trace(`A board would now set its clock to ${new Date(seconds * 1000).toISOString()}\n`);
}
