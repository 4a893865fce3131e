// Which manifests a firmware includes.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../errors";
import { SETTINGS_FILE } from "../project/project";
import type { FirmwareSettings } from "./main-module";
import { checkPlainPath, sdkPath } from "./sdk";

/** The manifests for the settings and the bundle's `imports`. `ours` is a folder with this package's manifests. */
export function manifestsFor({ transports, manifests }: FirmwareSettings, imports: string[], ours: string): string[] {
  for (const path of manifests) checkPlainPath(path.replace(/^\$\(\w+\)/, ""), "Move the manifest and its modules");
  const usesPins = imports.some((name) => /^embedded:(io\/(?!socket)|provider)/.test(name));
  const usesWifi = transports.http || transports.mqtt || transports.coap || transports.zenoh;
  const names = ["start", usesWifi && "wifi", transports.serial && "serial", usesPins && "hardware"];
  if (transports.mqtt) names.push("mqtt");
  if (imports.includes("embedded:io/socket/tcp/tls")) names.push("mqtt-tls");
  if (transports.zenoh || (!transports.mqtt && imports.includes("embedded:x-mcp-xs/resolve"))) names.push("resolve");
  if (imports.includes("mcp-xs/plugin-native")) names.push("plugins");
  return [
    "$(MODDABLE)/examples/manifest_base.json",
    ...names.flatMap((name) => (name ? join(ours, `${name}.json`) : [])),
    ...manifests,
  ];
}

/** The manifests among the SDK's modules that have a module of this name. */
function manifestsWith(specifier: string): string[] {
  const name = JSON.stringify(specifier);
  return readdirSync(sdkPath("modules"), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith("/manifest.json") && !/(^|\/)examples?\//.test(file))
    .filter((file) => readFileSync(sdkPath("modules", file), "utf8").includes(name))
    .sort((one, other) => one.length - other.length)
    .map((file) => `$(MODDABLE)/modules/${file}`);
}

/** The manifest of a module that none has supplied, if it is one of the SDK's sensor drivers. Otherwise it throws. */
export function manifestOfDriver(specifier: string, platform: string): string {
  const [found, ...others] = manifestsWith(specifier);
  if (found && others.length === 0 && specifier.startsWith("embedded:sensor/")) return found;
  const remedy = found
    ? `If it is the SDK's, put this in ${SETTINGS_FILE}:\nmanifests:\n  - ${found}`
    : `Check the spelling, install its package, or name its manifest under "manifests" in ${SETTINGS_FILE}.`;
  throw new UserError(`the app imports "${specifier}", and the build for ${platform} has no such module. ${remedy}`);
}
