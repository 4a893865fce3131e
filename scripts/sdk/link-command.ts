// `npm run sdk:link`
import { basename, join, resolve } from "node:path";
import { Command } from "commander";
import { UserError } from "../../cli/errors";
import { packagePath } from "../../cli/package";
import { link } from "./link";
import { bundleMain, writeProject } from "./project";
import { runScript, sdkPath } from "./sdk";

const bytes = (count: number): string => count.toLocaleString("en");

async function manifestFor(app: string | undefined, output: string): Promise<string> {
  if (app === undefined) return packagePath("manifest.json");
  const main = await bundleMain(packagePath("boards", "main.ts"), resolve(process.env.INIT_CWD ?? ".", app));
  return writeProject(join(output, "project"), main, packagePath("boards", "manifest.json"));
}

async function showLink(app: string | undefined, { board }: { board: string }): Promise<void> {
  sdkPath();
  const output = packagePath(".cache", "sdk", "link", app === undefined ? "manifest" : basename(app));
  const { folder, warnings, image } = await link({ manifest: await manifestFor(app, output), platform: board, output });
  const { flash, ram, preloaded, stripped } = image;
  console.log(`Linked ${app ?? "manifest.json"} for ${board}, in ${folder}
  ${preloaded.length} modules preloaded, ${stripped} built-in functions stripped, ${warnings.length} linker warnings
  Flash: ${bytes(flash.total)} bytes, with the SDK's modules and the built-in objects, without C code
    ${bytes(flash.code)} byte code, ${bytes(flash.slots)} objects, ${bytes(flash.texts + flash.keys)} names and texts
  RAM at boot: ${bytes(ram.heap)} bytes of heap, ${bytes(ram.stack)} of stack, ${bytes(ram.aliases)} of aliases`);
  if (!preloaded.includes("main") || stripped === 0) throw new UserError("the build is not preloaded and stripped.");
  if (warnings.length === 0) return;
  const remedy = "Each costs RAM. Declare the variable with const, or freeze the object.";
  throw new UserError(`the linker warns:\n${warnings.map((warning) => `  ${warning}\n`).join("")}${remedy}`);
}

await runScript(() =>
  new Command("sdk:link")
    .description("link the JavaScript for a board, and print its flash and RAM")
    .argument("[app.ts]", "an app to bundle and link (default: manifest.json, as plain mcconfig builds it)")
    .option("--board <platform>", "an ESP32 platform of mcconfig", "esp32/nodemcu")
    .action(showLink)
    .parseAsync(),
);
