// Finding and opening a board's serial port.
import { accessSync, constants, existsSync } from "node:fs";
import { promisify } from "node:util";
import { SerialPort } from "serialport";
import { UserError } from "../errors";
import { shellWord } from "../shell";

/** What ESP-IDF's console runs at. */
export const DEFAULT_BAUD = 115200;

/** USB vendor ids: Espressif's own port, and the bridges that its boards carry. */
const VENDORS = new Map([
  ["303a", "Espressif"],
  ["10c4", "Silicon Labs CP210x"],
  ["1a86", "WCH CH34x"],
  ["0403", "FTDI"],
]);

export interface Port {
  path: string;
  description: string;
}

/** The USB serial ports: those of the makers that ESP32 boards use if there are any, and else all. */
export async function listPorts(): Promise<Port[]> {
  const ports = await SerialPort.list().catch((error: Error) => {
    throw new UserError(`cannot list the serial ports (${error.message}). Name one, such as /dev/ttyUSB0.`);
  });
  const usb = ports.flatMap(({ path, vendorId, manufacturer }) =>
    vendorId ? [{ path, vendor: VENDORS.get(vendorId.toLowerCase()), manufacturer }] : [],
  );
  return usb
    .filter(({ vendor }) => vendor || !usb.some((other) => other.vendor))
    .map(({ path, vendor, manufacturer }) => ({ path, description: vendor ?? manufacturer ?? "USB" }));
}

/** Throws, with the remedy, unless this user may open the port. */
export function checkPort(path: string): void {
  if (/^COM\d+$/i.test(path)) return;
  if (!existsSync(path)) throw new UserError(`there is no port ${path}. Plug the board in, or see: npx mcp-xs doctor`);
  try {
    accessSync(path, constants.R_OK | constants.W_OK);
  } catch {
    const join = `sudo usermod -aG "$(stat -Lc %G ${shellWord(path)})" "$USER"`;
    throw new UserError(`you may not open ${path}. Join its group, then log out and in again: ${join}`);
  }
}

/** The port that was named, or that UPLOAD_PORT names as for mcconfig, or else the only board's. */
export async function findPort(named = process.env.UPLOAD_PORT || undefined): Promise<string> {
  const ports = named === undefined ? await listPorts() : [{ path: named, description: "" }];
  if (ports.length === 0) {
    throw new UserError("no board is plugged in. Use a USB cable that carries data, or name the board's port.");
  }
  if (ports.length > 1) {
    const list = ports.map(({ path, description }) => `\n  ${path} (${description})`).join("");
    throw new UserError(`several boards are plugged in. Name the port of one:${list}`);
  }
  checkPort(ports[0].path);
  return ports[0].path;
}

export async function openPort(path: string, baudRate: number): Promise<SerialPort> {
  checkPort(path);
  // Without hupcl, closing leaves DTR and RTS alone. They are wired to the board's reset.
  const port = new SerialPort({ path, baudRate, autoOpen: false, hupcl: false });
  await promisify(port.open.bind(port))().catch((error: Error) => {
    throw new UserError(`cannot open ${path} (${error.message}). Close any serial monitor that has it.`);
  });
  return port;
}

/** Closes a port, also one that has gone away. */
export function closePort(port: SerialPort): Promise<void> {
  return new Promise((resolve) => port.close(() => resolve()));
}
