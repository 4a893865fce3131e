// Who may reach the device over HTTP.
import type { Channel } from "../../src/channel";
import { quote } from "../../src/errors";
import type { Server } from "../../src/server";
import { isIpv4 } from "../loopback";
import type { Head } from "./head";
import { badRequest, refusal } from "./refusal";

/**
 * A page can point a name of its own at the device's address (DNS rebinding), and then sends that name as Host.
 * An address cannot be rebound, so any will do.
 */
export function checkHost({ host, old }: Head, server: Server, allowedHosts: readonly string[] | undefined): void {
  if (host === undefined && old) return;
  if (!host || host.includes(",")) throw badRequest("it needs exactly one Host header");
  if (host[0] === "[") return;
  const colon = host.indexOf(":");
  let name = colon < 0 ? host : host.slice(0, colon);
  if (isIpv4(name)) return;
  name = (name.endsWith(".") ? name.slice(0, -1) : name).toLowerCase();
  if (name === "localhost" || name === `${server.name.toLowerCase()}.local`) return;
  if (allowedHosts?.some((allowed) => allowed.toLowerCase() === name)) return;
  throw refusal(403, `Forbidden: Host ${quote(host)} is not this device. Use its address, or add to allowedHosts.`);
}

/** Whether the request comes from a page of another origin, which the app allows. Throws if it does not. */
export function checkOrigin({ origin, host }: Head, server: Server): boolean {
  if (origin === undefined) return false;
  if (server.app.allowedOrigins.includes(origin)) return true;
  if (host !== undefined && origin.toLowerCase() === `http://${host.toLowerCase()}`) return false;
  throw refusal(403, `Forbidden: Origin ${quote(origin)} is not among the app's allowedOrigins`);
}

export function checkToken({ authorization }: Head, channel: Channel): string {
  const bearer = authorization?.slice(0, 7).toLowerCase() === "bearer ";
  const caller = channel.server.authenticate(bearer ? authorization!.slice(7).trim() : undefined, channel);
  if (caller !== undefined) return caller;
  throw refusal(401, bearer ? "Unauthorized: wrong token" : 'Unauthorized: send "Authorization: Bearer <token>"');
}
