// `npm run sdk:link`
import { readdirSync } from "node:fs";
import { boardNamed, BOARDS } from "../../boards/catalog/index";
import { UserError } from "../../cli/errors";
import { linkApp } from "../../cli/firmware/build";
import { link, type Linked } from "../../cli/firmware/link";
import { missingNatives } from "../../cli/firmware/natives";
import { describeWarnings } from "../../cli/firmware/report";
import { sdkPath } from "../../cli/firmware/sdk";
import { type Check, runChecks } from "../../cli/checks";
import { packagePath } from "../../cli/package";
import { runScript } from "./run-script";

/** A module that a preloaded one imports, and that the target lacks, has already failed the link. */
function judge({ folder, warnings, compilerWarnings, image }: Linked): string {
  if (!image.preloaded.includes("main") || image.stripped === 0)
    throw new UserError("it is not preloaded and stripped.");
  if (warnings.length > 0) throw new UserError(describeWarnings(warnings));
  if (compilerWarnings.length > 0) throw new UserError(compilerWarnings.join("\n"));
  const missing = missingNatives(folder);
  if (missing.length > 0) throw new UserError(`no C source of the target defines ${missing.join(", ")}.`);
  return `${image.flash.total.toLocaleString("en")} bytes of flash, ${image.ram.aliases} of aliases`;
}

function checksFor(board: (typeof BOARDS)[number]): Check[] {
  const examples = readdirSync(packagePath("examples")).filter((name) => /(?<!\.d)\.ts$/.test(name));
  const transports = { http: { port: 80, sse: true }, serial: {} };
  const bundled = examples.map((name): Check => {
    const settings = { app: packagePath("examples", name), transports, manifests: [] };
    return [`${board.name}, examples/${name}`, () => linkApp(settings, board).then(judge)];
  });
  const others = {
    mqtt: { mqtt: { url: "mqtt://broker.local" } },
    emqx: { mqtt: { url: "mqtt://broker.local", emqx: true } },
    coap: { coap: { port: 5683 } },
    zenoh: { zenoh: { endpoint: "tcp/router.local:7447" } },
  };
  for (const [name, other] of Object.entries(others)) {
    const settings = { app: packagePath("examples", "demo.ts"), transports: other, manifests: [] };
    bundled.push([`${board.name}, ${name}`, () => linkApp(settings, board).then(judge)]);
  }
  const output = packagePath(".cache", "sdk", "link", board.name);
  const plain = { manifest: packagePath("manifest.json"), platform: board.platform, output };
  return [...bundled, [`${board.name}, manifest.json`, () => link(plain).then(judge)]];
}

await runScript(async () => {
  sdkPath();
  const named = process.argv.slice(2);
  const failures = await runChecks((named.length > 0 ? named.map(boardNamed) : BOARDS).flatMap(checksFor));
  if (failures > 0) throw new UserError(`${failures} links failed.`);
});
