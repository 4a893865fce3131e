/** Whether an address, or the name "localhost", stands for this machine. */
export function isLoopback(address: string | undefined): boolean {
  if (address === "127.0.0.1" || address === undefined) return address !== undefined;
  if (address.startsWith("::ffff:")) address = address.slice("::ffff:".length);
  return address === "::1" || address === "localhost" || (address.startsWith("127.") && isIpv4(address));
}

export function isIpv4(name: string): boolean {
  // No top-level domain is a number.
  const last = name.slice(name.lastIndexOf(".") + 1);
  return name.length <= 15 && "" + (+last & 0xff) === last;
}
