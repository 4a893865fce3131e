// Builds what an installed package gives to `import`: for each of tsconfig.json's `paths`, its types and its code for
// Node. The pattern in package.json's `exports` finds them in dist/node.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import ts from "typescript";
import { bundle } from "../cli/bundle";
import { packagePath, publicModules } from "../cli/package";

const LAYERS = ["src", "transports", "boards"];
/** As the simulator and `startBoard` define it. It merges with Node's and the DOM's. */
const CONSOLE = `interface Console {
${["log", "info", "debug", "warn", "error"].map((name) => `  ${name}(...parts: unknown[]): void;\n`).join("")}}
declare var console: Console;
`;
const modules = [...publicModules()].map(([specifier, source]) => ({
  specifier,
  source,
  name: specifier.slice("mcp-xs/".length) || "index",
}));

const posix = (path: string): string => path.replaceAll(sep, "/");

function write(path: string, text: string): void {
  const file = packagePath("dist", path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

function declarationsIn(folder: string): string[] {
  const names = readdirSync(packagePath(folder), { recursive: true, encoding: "utf8" });
  return names.filter((name) => name.endsWith(".d.ts")).map((name) => posix(join(folder, name)));
}

/** One bundle for all subpaths, so that they share their classes. */
async function writeEntries(): Promise<void> {
  const entry = `
    import ownConsole from "node:console";
    ${modules.map(({ specifier }, at) => `export * as m${at} from "${specifier}";`).join("\n")}
    // The simulator sends the console to standard error. A user's own program keeps its own.
    globalThis.console = ownConsole;`;
  const program = await bundle({ entry, engine: "node" });
  write("runtime.js", program.slice(0, program.lastIndexOf("//# sourceMappingURL=")));
  const runtime = await import(pathToFileURL(packagePath("dist", "runtime.js")).href);
  for (const [at, { name, source }] of modules.entries()) {
    const names = Object.keys(runtime[`m${at}`]);
    const code = names.map((key) => `export ${key === "default" ? key : `const ${key} =`} m${at}.${key};\n`);
    write(`node/${name}.js`, `import { m${at} } from "../runtime.js";\n${code.join("")}`);
    const file = posix(relative(packagePath(), source)).replace(/\.ts$/, ".js");
    const parts = names.includes("default") ? ["*", "{ default }"] : ["*"];
    const types = parts.map((part) => `export ${part} from "../types/${file}";\n`);
    write(`node/${name}.d.ts`, `/// <reference path="../types/platform.d.ts" />\n${types.join("")}`);
  }
}

/** Makes a declaration file hold wherever npm puts the SDK's typings, and under every `moduleResolution`. */
function portable(declarations: string): string {
  return declarations
    .replace(/<reference path="[./]*node_modules\/(.*?)\.d\.ts"/g, '<reference types="$1" resolution-mode="require"')
    .replace(/((?:from |import\(|module )"\.\.?\/[^"]*)"/g, '$1.js"');
}

function writeTypes(): void {
  const ambient = LAYERS.flatMap(declarationsIn);
  const { config } = ts.readConfigFile(packagePath("tsconfig.json"), ts.sys.readFile);
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, packagePath());
  const emit = { noEmit: false, declaration: true, emitDeclarationOnly: true, baseUrl: packagePath(), types: [] };
  const roots = [...modules.map(({ source }) => source), ...ambient.map((file) => packagePath(file))];
  const { diagnostics } = ts
    .createProgram(roots, { ...options, ...emit })
    .emit(undefined, (file, text) => write(join("types", relative(packagePath(), file)), portable(text)));
  if (diagnostics.length > 0) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)));

  for (const file of ambient) write(join("types", file), portable(readFileSync(packagePath(file), "utf8")));
  const typings = "node_modules/@moddable/typings";
  const ecma419 = [...declarationsIn(`${typings}/embedded_io`), `${typings}/embedded_provider/builtin.d.ts`];
  const references = [...ambient, ...ecma419].map((file) => `/// <reference path="./${file}" />\n`);
  write("types/platform.d.ts", portable(references.join("")) + CONSOLE);
}

/** Each build of the command line leaves its parts behind, for the commands that are still running. */
function removeOldParts(): void {
  const used = new Set(["cli.js"]);
  for (const name of used) {
    for (const part of readFileSync(packagePath("dist", name), "utf8").match(/\bcli-\w{8}\.js/g) ?? []) used.add(part);
  }
  for (const name of readdirSync(packagePath("dist"))) {
    if (!used.has(name)) rmSync(packagePath("dist", name), { recursive: true });
  }
}

removeOldParts();
await writeEntries();
writeTypes();
