// Options that several commands share.
import { isIP } from "node:net";
import { InvalidArgumentError, Option } from "commander";
import { type Board, boardNamed, BOARDS } from "../boards/catalog/index";

function parseBoard(text: string): Board {
  try {
    return boardNamed(text);
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

/** `--board`, whose value is a Board. */
export function boardOption(): Option {
  const names = BOARDS.map(({ name }) => name).join(", ");
  return new Option("--board <board>", `${names}, or a Moddable platform`).argParser(parseBoard);
}

/** The board of `--board`, or else of the settings, or else the first of the catalogue. */
export function chooseBoard(given: Board | undefined, settings: { board: string } | undefined): Board {
  return given ?? (settings ? boardNamed(settings.board) : BOARDS[0]);
}

export function baudOption(): Option {
  return new Option("--baud <rate>", "speed of the serial port (default: the settings', or 115200)").argParser(
    (text) => {
      if (!/^[1-9]\d{1,6}$/.test(text)) throw new InvalidArgumentError("Give a whole number, such as 115200.");
      return Number(text);
    },
  );
}

export function timeoutOption(description: string, seconds: number): Option {
  return new Option("--timeout <seconds>", description).default(seconds).argParser((text) => {
    if (!(Number(text) > 0 && Number(text) <= 86_400)) throw new InvalidArgumentError("Give seconds, such as 10.");
    return Number(text);
  });
}

export function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) {
    throw new InvalidArgumentError("Give a number up to 65535, or 0 for any free port.");
  }
  return Number(text);
}

export function parseHost(text: string): string {
  const address = text === "localhost" ? "127.0.0.1" : text.replace(/^\[(.*)\]$/, "$1");
  if (!isIP(address)) throw new InvalidArgumentError("Give an IP address, such as 127.0.0.1, ::1 or 0.0.0.0.");
  return address;
}

export function collect(word: string, words: string[] = []): string[] {
  return [...words, word];
}
