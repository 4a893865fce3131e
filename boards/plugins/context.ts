// What a plugin's handlers get in place of the request and the server, from which the tokens could be reached.
import type { Context } from "../../src/context";
import { log, type LogLevel } from "../../src/features/logging/index";
import type { Limits } from "../../src/limits";
import { handled, type Request } from "../../src/request";
import type { RunningServer } from "../../src/serve";
import type { Guest } from "./guest";

export class GuestServer implements RunningServer {
  readonly #guest: Guest;

  constructor(guest: Guest) {
    this.#guest = guest;
  }

  get name(): string {
    return this.#guest.server.name;
  }

  get limits(): Limits {
    return { ...this.#guest.server.limits };
  }

  resourceUpdated(uri: string): void {
    return this.#guest.resourceUpdated(`${uri}`);
  }

  add(): never {
    throw notForPlugins();
  }

  remove(): never {
    throw notForPlugins();
  }

  close(): never {
    throw notForPlugins();
  }
}

function notForPlugins(): Error {
  return new Error("a plugin cannot change the server");
}

export class GuestContext implements Context {
  readonly #request: Request;
  readonly #guest: Guest;

  constructor(request: Request, guest: Guest) {
    this.#request = request;
    this.#guest = guest;
  }

  get server(): RunningServer {
    return new GuestServer(this.#guest);
  }

  get caller(): string {
    return this.#request.caller;
  }

  get protocolVersion(): string {
    return this.#request.protocolVersion;
  }

  get cancelled(): boolean {
    return this.#request.cancelled;
  }

  clientDeclares(...path: string[]): boolean {
    return this.#request.clientDeclares(...path);
  }

  progress(progress: number, total?: number, message?: string): void {
    return this.#request.progress(progress, total, message);
  }

  onCancel(listener: () => void): void {
    const guest = this.#guest;
    return this.#request.onCancel(() => guest.callBack(listener));
  }

  sleep(ms: number): Promise<void> {
    const guest = this.#guest;
    const slept = new Promise<void>((resolve, reject) => {
      // A version that has stopped is not woken, or a loop that kept its context would keep it running for good.
      const wake = (how: () => void): void => void (guest.isRunning && guest.callBack(how));
      this.#request.sleep(ms).then(
        () => wake(resolve),
        (thrown) => wake(() => (handled(slept), reject(thrown))),
      );
    });
    return slept;
  }

  /** What a plugin's `log` from "mcp-xs/logging" calls. */
  log(level: LogLevel, data: unknown, logger?: string): void {
    return log(this.#request, level, data, logger);
  }
}
