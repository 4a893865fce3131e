import WiFi from "embedded:network/interface/wifi";
import { describe } from "../../src/errors";
import { Backoff } from "../../src/backoff";
import { report } from "../report";
import { Alarm } from "./alarm";

export interface StationOptions {
  readonly ssid: string;
  /** None, or an empty one, for an open network. */
  readonly password?: string;
  /** How long one attempt to join may take. The default is 30 seconds. */
  readonly joinMs?: number;
  /** The first pause after a failure, by default a second. Later ones double, up to 60 times this. */
  readonly retryMs?: number;
}

export interface LinkEvents {
  /** What it throws counts as a failure to join. */
  onUp(address: string): void;
  onDown(): void;
}

// Values of the interface's `connection`.
const DISCONNECTED = 200;
const ASSOCIATED = 400;
const HAS_ADDRESS = 500;

const PAUSED = 0;
const JOINING = 1;
const JOINED = 2;

const CHECK_SETTINGS = "Check the name and the password, and that it is a 2.4 GHz network within range.";

/** Keeps a Wi-Fi network joined. The SDK tries once, and has no time-out. */
export class Station extends Alarm {
  readonly radio: WiFi;
  private readonly options: StationOptions;
  private readonly events: LinkEvents;
  private readonly backoff: Backoff;
  private readonly checkMs: number;
  private state = PAUSED;
  private address: string | undefined;

  constructor(options: StationOptions, hostname: string, events: LinkEvents) {
    super();
    const { retryMs = 1000 } = options;
    this.options = options;
    this.events = events;
    this.backoff = new Backoff(retryMs, retryMs * 60);
    this.checkMs = retryMs * 5;
    this.radio = new WiFi({ onChanged: () => this.check() });
    this.radio.configure({ hostname });
    this.wakeIn(0);
  }

  protected wake(): void {
    if (this.state === PAUSED) return this.join();
    if (this.state === JOINED) {
      // Having lasted this long, the link is not one that drops as soon as it is made.
      this.backoff.reset();
      this.wakeIn(this.checkMs);
    } else this.giveUp();
    // The SDK tells nobody when DHCP changes the address or takes it away.
    this.check();
  }

  private join(): void {
    const { ssid, password, joinMs = 30_000 } = this.options;
    report(`joining ${JSON.stringify(ssid)}`);
    this.state = JOINING;
    this.wakeIn(joinMs);
    try {
      // The SDK would take `password: undefined` for the word "undefined".
      this.radio.connect(password ? { SSID: ssid, password } : { SSID: ssid });
    } catch (thrown) {
      this.fail("cannot join", `${describe(thrown)}. ${CHECK_SETTINGS}`);
    }
  }

  private giveUp(): void {
    if (this.radio.connection < ASSOCIATED) this.fail("no answer from", CHECK_SETTINGS);
    else this.fail("no address from", "Check that its DHCP server is on and has an address free.");
  }

  private check(): void {
    if (this.state === PAUSED) return;
    const { connection } = this.radio;
    const current = connection >= HAS_ADDRESS ? this.radio.address : undefined;
    // Without an IPv4 address, the SDK gives the link-local IPv6 one.
    const address = current?.includes(":") ? undefined : current;
    if (address !== undefined) {
      if (address !== this.address) this.moveTo(address);
    } else if (this.state === JOINED) this.fail("lost", "If that happens often, move the board or the access point.");
    else if (connection <= DISCONNECTED) this.fail("cannot join", CHECK_SETTINGS);
  }

  private moveTo(address: string): void {
    this.leave();
    this.state = JOINED;
    this.address = address;
    this.wakeIn(this.checkMs);
    try {
      this.events.onUp(address);
    } catch (thrown) {
      this.fail("cannot serve on", `${describe(thrown)}. Check that nothing else in the app uses the port.`);
    }
  }

  private leave(): void {
    if (this.address === undefined) return;
    this.address = undefined;
    this.events.onDown();
  }

  private fail(what: string, remedy: string): void {
    const pauseMs = this.backoff.next();
    this.state = PAUSED;
    this.leave();
    // Until this is called, the SDK refuses another attempt. The event that it causes comes during the pause.
    this.radio.disconnect();
    report(`${what} ${JSON.stringify(this.options.ssid)}. ${remedy} Trying again in ${Math.ceil(pauseMs / 1000)} s.`);
    this.wakeIn(pauseMs);
  }
}
