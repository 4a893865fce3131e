// The user's ESP-IDF, which the SDK's makefile for the ESP32 calls.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../errors";
import { sdkPath } from "./sdk";

const INSTALL = "npx xs-dev setup --device esp32";

export function needsIdf(platform: string): boolean {
  return platform.split("/")[0] === "esp32";
}

/** The version of ESP-IDF, if the SDK's makefile will accept it. Throws, with the remedy, if not. */
export function checkIdf(): string {
  const { IDF_PATH } = process.env;
  if (!IDF_PATH) throw new UserError(`this needs ESP-IDF. Install it with "${INSTALL}", then open a new terminal.`);
  if (!existsSync(join(IDF_PATH, "export.sh"))) {
    throw new UserError(`IDF_PATH is ${IDF_PATH}, where there is no ESP-IDF. Install it with "${INSTALL}".`);
  }
  const manifest = JSON.parse(readFileSync(sdkPath("build", "devices", "esp32", "manifest.json"), "utf8"));
  const expected: string = manifest.build.EXPECTED_ESP_IDF;
  // As the makefile does, which compares the first two numbers of the latest tag.
  const described = spawnSync("git", ["describe", "--always", "--abbrev=0"], { cwd: IDF_PATH, encoding: "utf8" });
  const found = described.stdout?.trim() || "no version that git can tell";
  const release = (version: string): string => version.split(".").slice(0, 2).join(".");
  if (release(found) === release(expected)) return found;
  const remedy = 'Update it with "npx xs-dev update --device esp32"';
  throw new UserError(`this Moddable SDK needs ESP-IDF ${expected}, and ${IDF_PATH} has ${found}. ${remedy}.`);
}
