import { UserError } from "../errors";

/** The URL with a name in `.local` replaced by its address, since not every system can look one up. */
export async function resolved(url: URL): Promise<URL> {
  if (!/\.local\.?$/.test(url.hostname)) return url;
  const hostname = await (await import("./mdns")).resolveLocal(url.hostname.replace(/\.$/, ""));
  if (hostname) return Object.assign(new URL(url), { hostname });
  throw new UserError(
    `nothing answers to ${url.hostname}. Check that the device is on and in this network. Without mDNS, ` +
      'give its IP address, or put it in the settings as "address". The simulator is at http://127.0.0.1:8080/mcp',
  );
}
