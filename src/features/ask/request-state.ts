// `requestState` carries the answers so far through the client, so that the device keeps nothing between rounds.
// It reads MAC.EXPIRY.ANSWERS. The MAC also covers the caller, the method, and what was called with which arguments.
import Time from "time";
import { encodeBase64, encodeText, randomBytes } from "../../engine";
import { invalidParams } from "../../errors";
import type { OpenJson } from "../../json/read";
import { JsonWriter } from "../../json/writer";
import type { Request } from "../../request";
import type { Server, Service } from "../../server";
import { matchesToken } from "../../token";
import { elapsed } from "../../transport";
import { HmacSha256 } from "../hmac";

const MAC_CHARS = 44;

/** Signs and verifies states. Its key lasts only while a state may be good, and never past a reboot. */
export class StateSigner implements Service {
  declare private readonly server: Server;
  declare private key: ArrayBuffer | undefined;
  /** Milliseconds since the key was made. A board has no date, and its tick count wraps. */
  declare private clock: number;
  declare private ticks: number;
  declare private lastExpiry: number;

  constructor(server: Server) {
    this.server = server;
  }

  /** `answers` is the JSON of an object. */
  sign(request: Request, answers: string): string {
    const { answerMs } = this.server.limits;
    if (this.key === undefined) {
      this.key = randomBytes(32);
      this.clock = 0;
      this.ticks = Time.ticks;
    }
    this.lastExpiry = this.now() + answerMs;
    this.server.pollIn(answerMs);
    const payload = `${this.lastExpiry}.${answers}`;
    return `${this.mac(request, payload)}.${payload}`;
  }

  /** The answers that `sign` was given. Throws if the state is forged, for another request, or too old. */
  verify(request: Request, state: unknown): string {
    if (typeof state === "string" && state[MAC_CHARS] === "." && this.key !== undefined) {
      const payload = state.slice(MAC_CHARS + 1);
      const fresh = parseInt(payload, 10) > this.now();
      if (fresh && matchesToken(state.slice(0, MAC_CHARS), this.mac(request, payload))) {
        return payload.slice(payload.indexOf(".") + 1);
      }
    }
    throw invalidParams("requestState has expired, or is not this request's. Send the request again without it.");
  }

  poll(): number {
    const left = this.key === undefined ? 0 : this.lastExpiry - this.now();
    if (left > 0) return left;
    this.key = undefined;
    return Infinity;
  }

  private now(): number {
    const ticks = Time.ticks;
    this.clock += elapsed(this.ticks, ticks);
    this.ticks = ticks;
    return this.clock;
  }

  private mac(request: Request, payload: string): string {
    const { method, channel, target, server } = request;
    const subject = request.read("params", method === "resources/read" ? "uri" : "arguments");
    const signed = [channel.caller, method, target?.key, sortNames(subject ?? new Map()), payload];
    const writer = new JsonWriter(signed, server.limits.pieceChars);
    const hmac = new HmacSha256(this.key!);
    while (!writer.done) hmac.write(encodeText(writer.next()));
    return encodeBase64(new Uint8Array(hmac.close()));
  }
}

/** A client may write the same arguments in another order when it retries. */
function sortNames(root: OpenJson): OpenJson {
  for (const pending = [root]; pending.length;) {
    const value = pending.pop();
    if (value instanceof Map) {
      for (const name of [...value.keys()].sort()) {
        const member = value.get(name)!;
        value.delete(name);
        value.set(name, member);
      }
    }
    if (typeof value !== "object" || value === null) continue;
    for (const member of value.values()) if (typeof member === "object") pending.push(member);
  }
  return root;
}
