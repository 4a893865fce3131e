// What a plugin's handlers get in place of the request and the server, from which the tokens could be reached.
import type { Context } from "../../src/context";
import { log, type LogLevel } from "../../src/features/logging/index";
import type { Limits } from "../../src/limits";
import type { Request } from "../../src/request";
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
    return this.#request.onCancel(listener);
  }

  sleep(ms: number): Promise<void> {
    return this.#request.sleep(ms);
  }

  /** What a plugin's `log` from "mcp-xs/logging" calls. */
  log(level: LogLevel, data: unknown, logger?: string): void {
    return log(this.#request, level, data, logger);
  }
}
