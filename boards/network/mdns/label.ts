/** ESP-IDF takes 32 characters as the name for DHCP, and the responder's packets are sized for that. */
const MAX_CHARS = 32;
const SUFFIX_CHARS = 6;

function cut(label: string, chars: number): string {
  label = label.slice(0, chars);
  return label.endsWith("-") ? label.slice(0, -1) : label;
}

/** A host label for any name: "Bob's Greenhouse" gives "bob-s-greenhouse". */
export function hostLabel(name: string): string {
  let label = "";
  for (const character of name.toLowerCase()) {
    if ("abcdefghijklmnopqrstuvwxyz0123456789".includes(character)) label += character;
    else if (label !== "" && !label.endsWith("-")) label += "-";
  }
  return cut(label, MAX_CHARS) || "mcp-xs";
}

/** The label to try after `taken`. The first has the end of the MAC address, and so is the same after a reboot. */
export function otherLabel(wanted: string, taken: string, mac: string | undefined): string {
  const random = (0x1000000 + Math.floor(Math.random() * 0x1000000)).toString(16);
  const digits = taken === wanted && mac ? mac.replaceAll(":", "") : random;
  return `${cut(wanted, MAX_CHARS - SUFFIX_CHARS - 1)}-${digits.slice(-SUFFIX_CHARS)}`;
}
