import { spawnSync } from "node:child_process";

/** Something that a figure needs is not installed. The table says so in the figure's place. */
export class Missing extends Error {}

export function needTool(command: string): void {
  if (spawnSync(command, ["--version"]).error) throw new Missing(`needs ${command}`);
}

export function needSdk(): void {
  if (!process.env.MODDABLE) throw new Missing("needs the Moddable SDK ($MODDABLE)");
}
