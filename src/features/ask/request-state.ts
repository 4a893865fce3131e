// `requestState` carries the answers so far through the client, so that the device keeps nothing between rounds.
// It reads MAC.EXPIRY.ANSWERS. The MAC also covers the caller, the method, and what was called with which arguments.
import { encodeBase64, randomBytes } from "../../engine";
import { invalidParams } from "../../errors";
import { JsonWriter } from "../../json/writer";
import type { Request } from "../../request";
import type { Server, Service } from "../../server";
import { matchesToken } from "../../token";
import { Clock } from "../clock";
import { sortNames, writeJson } from "../digests";
import { HmacSha256 } from "../hmac";

const MAC_CHARS = 44;

/** Signs and verifies states. Its key lasts only while a state may be good, and never past a reboot. */
export class StateSigner implements Service {
  declare private readonly server: Server;
  declare private key: HmacSha256 | undefined;
  declare private readonly clock: Clock;
  declare private lastExpiry: number;

  constructor(server: Server) {
    this.server = server;
    this.clock = new Clock();
  }

  /** `answers` is the JSON of an object. */
  sign(request: Request, answers: string): string {
    const { answerMs } = this.server.limits;
    this.key ??= new HmacSha256(randomBytes(32));
    this.lastExpiry = this.clock.now() + answerMs;
    this.server.pollIn(answerMs);
    const payload = `${this.lastExpiry}.${answers}`;
    return `${this.mac(request, payload)}.${payload}`;
  }

  /** The answers that `sign` was given. Throws if the state is forged, for another request, or too old. */
  verify(request: Request, state: unknown): string {
    if (typeof state === "string" && state[MAC_CHARS] === "." && this.key !== undefined) {
      const payload = state.slice(MAC_CHARS + 1);
      const fresh = parseInt(payload, 10) > this.clock.now();
      if (fresh && matchesToken(state.slice(0, MAC_CHARS), this.mac(request, payload))) {
        return payload.slice(payload.indexOf(".") + 1);
      }
    }
    throw invalidParams("requestState has expired, or is not this request's. Send the request again without it.");
  }

  poll(): number {
    const left = this.key === undefined ? 0 : this.lastExpiry - this.clock.now();
    if (left > 0) return left;
    this.key = undefined;
    return Infinity;
  }

  private mac(request: Request, payload: string): string {
    const { method, caller, target, server } = request;
    const subject = request.read("params", method === "resources/read" ? "uri" : "arguments");
    const signed = [caller, method, target?.key, sortNames(subject ?? new Map()), payload];
    const writer = new JsonWriter(signed, server.limits.pieceChars);
    return encodeBase64(new Uint8Array(this.key!.finish(writeJson(this.key!.begin(), writer))));
  }
}
