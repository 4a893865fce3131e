// From a plugin's TypeScript to the one script that a device runs, or that the SDK compiles into a mod.
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { build, type BuildFailure, formatMessages, type Plugin } from "esbuild";
import { bundle } from "../bundle";
import { runApart } from "../dry-load";
import { UserError } from "../errors";
import { packagePath } from "../package";
import type { Examined, Findings } from "./examine";

export interface Compiled {
  name: string;
  version: string;
  script: string;
}

/** Told the absolute path of each file before it is read, and of each relative import, which may be missing. */
export type OnInput = (path: string) => void;

const literal = JSON.stringify;
/** In minified code. Each function takes slots of the heap, however short it is. */
const FUNCTION_HEAD = /=>|(?<![\w$])(?!(?:if|for|while|switch|catch)\()[\w$]+\([^()]*\)\{/g;
const FUNCTION_BYTES = 160;
const API = ["mcp-xs", "mcp-xs/logging"];

/** `modules` are texts by specifier. */
function guestModules(modules: Record<string, string>, onInput?: OnInput): Plugin {
  return {
    name: "guest",
    setup(builder) {
      builder.onResolve({ filter: /^(mcp-xs($|\/)|embedded:|node:|time$|timer$|guest:)/ }, ({ path }) => {
        if (API.includes(path)) return { path: packagePath("cli", "plugins", "guest-api.ts"), sideEffects: false };
        if (Object.hasOwn(modules, path)) return { path, namespace: "guest" };
        const remedy = `It has ${API.map((name) => `"${name}"`).join(" and ")}, and what the app grants it.`;
        return { errors: [{ text: `A plugin cannot import "${path}". ${remedy}` }] };
      });
      builder.onLoad({ filter: /./, namespace: "guest" }, ({ path }) => ({ contents: modules[path] }));
      builder.onResolve({ filter: /^\./ }, ({ path, resolveDir }) => void onInput?.(resolve(resolveDir, path)));
      builder.onLoad({ filter: /./, namespace: "file" }, ({ path }) => void onInput?.(path));
    },
  };
}

async function scriptOf(file: string, found: Examined | undefined, onInput?: OnInput): Promise<string> {
  const { name = "", statements = "", schemas = "[]", names = [], entryBytes = 0 } = found ?? {};
  // As members of a literal, the names are in the code's symbol table, where the device counts them.
  const members = names.map((one) => `${one === "__proto__" ? "_" : literal(one)}: 0`);
  const entry = `
    import "guest:identify";
    import plugin from ${literal(file)};
    function schemas(table, parts) { ${statements} return ${schemas}; }
    mcpXs.define(plugin, schemas(mcpXs.keywords, []), { ${members.join(", ")} });`;
  try {
    const { outputFiles } = await build({
      stdin: { contents: entry, resolveDir: packagePath() },
      plugins: [guestModules({ "guest:identify": `mcpXs.identify(${literal(name)}, ${entryBytes});` }, onInput)],
      ...{ bundle: true, write: false, format: "iife", minify: true, legalComments: "none" },
      ...{ target: "es2022", charset: "utf8", platform: "neutral", mainFields: ["module", "main"], logLevel: "silent" },
    });
    return outputFiles![0].text;
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (!errors) throw error;
    if (errors.some(({ location, text }) => location?.file === "<stdin>" && text.endsWith('"default"')))
      throw new UserError("it has no default export. End it with: export default definePlugin({ … });");
    const messages = await formatMessages(errors, { kind: "error" });
    const text = messages.join("").replaceAll(/in "[^"]*guest-api\.ts"/g, "that a plugin has");
    throw new UserError(`it does not compile.\n\n${text.trimEnd()}`);
  }
}

async function examine(file: string): Promise<Examined> {
  const entry = `
    import { parentPort } from "node:worker_threads";
    import { examine } from ${literal(packagePath("cli", "plugins", "examine.ts"))};
    parentPort.postMessage(await examine(() => import(${literal(file)})));`;
  const findings = await runApart<Findings>(await bundle({ entry, engine: "node", quiet: true }));
  if ("mistake" in findings) throw new UserError(findings.mistake);
  return findings;
}

/** Throws a UserError that says what is wrong with the plugin in `file`, an absolute path. */
export async function compilePlugin(file: string, onInput?: OnInput): Promise<Compiled> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new UserError("there is no such file");
  // First, so that nothing runs on this machine of a plugin that imports what it may not.
  const draft = await scriptOf(file, undefined, onInput);
  const found = await examine(file);
  found.entryBytes += (draft.match(FUNCTION_HEAD)?.length ?? 0) * FUNCTION_BYTES;
  return { name: found.name, version: found.version, script: await scriptOf(file, found) };
}
