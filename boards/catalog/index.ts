// For the command line. Device code imports "mcp-xs/board", so that a firmware holds one board's data.
import type { Board } from "./board";
import esp32 from "./esp32";
import esp32c3 from "./esp32c3";
import esp32c6 from "./esp32c6";
import esp32s3 from "./esp32s3";
import other from "./other";

export type { Board, Pins } from "./board";

/** The boards whose memory and pins are known. The first is the default. */
export const BOARDS: readonly Board[] = Object.freeze([esp32, esp32s3, esp32c3, esp32c6]);

/**
 * A board of the catalogue, by its name or its platform, or any other Moddable platform. Throws on what is neither.
 *
 * @example boardNamed("esp32c3").platform; // "esp32/esp32c3"
 * @example boardNamed("esp32/m5stack").pins; // undefined
 */
export function boardNamed(name: string): Board {
  const chip = name.toLowerCase().replace("-", "");
  const known = BOARDS.find((board) => board.name === chip || board.platform === name);
  if (known) return known;
  // mcconfig knows every ESP32 variant as "esp32/…", so a bare one is a slip.
  if (/^\w[\w-]*(\/\w[\w.-]*)?$/.test(name) && !/^esp32[^/]*$/.test(chip)) return { ...other, name, platform: name };
  const names = BOARDS.map((board) => board.name).join(", ");
  throw new Error(`"${name}" is not a board. Give one of ${names}, or a Moddable platform such as esp32/m5stack.`);
}
