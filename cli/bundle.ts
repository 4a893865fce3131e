import { join } from "node:path";
import { build, type BuildFailure, formatMessages, type Plugin } from "esbuild";
import { type Board, BOARDS } from "../boards/catalog/index";
import { UserError } from "./errors";
import { packagePath, publicModules } from "./package";
import { simulatedHardware } from "./panel/hardware-modules";
import { schemaPlan } from "./schema-plan";

export type Engine = "xs" | "node";

export interface BundleOptions {
  /** The source of the entry module. It imports files by absolute path. */
  entry: string;
  engine: Engine;
  /** The default export of "mcp-xs/board". The default is the ESP32. */
  board?: Board;
  /** Files to bundle in place of others, both by absolute path. */
  substitutes?: ReadonlyMap<string, string>;
  /** They are asked before the built-in ones. */
  plugins?: Plugin[];
  /** Prints no warnings. */
  quiet?: boolean;
}

/** Each module of a board that the hosts stand in for, and its exports from host-sim/<engine>/platform.ts. */
const PLATFORM_MODULES = new Map([
  ["embedded:io/socket/tcp", "TCP as default"],
  ["embedded:io/socket/listener", "Listener as default"],
  ["embedded:io/socket/udp", "UDP as default"],
  ["embedded:network/interface/wifi", "WiFi as default"],
  ["embedded:x-mcp-xs/resolve", "resolve as default"],
  ["timer", "Timer as default"],
  ["time", "Time as default"],
  ["text/decoder", "TextDecoder as default"],
  ["crypt", "Digest"],
  ["mcp-xs/native", "randomBytes, seedRandom, heap, openConsole, readConsole, writeConsole"],
  ["mcp-xs/standard-io", "StandardIO as default"],
]);

/** The same for host-sim/<engine>/plugins.ts, which only an app with plugins gets. */
const PLUGIN_MODULES = new Map([
  ["embedded:storage/flash", "flash as default"],
  ["mcp-xs/plugin-native", "PluginCode, codeFormat, liveBytes, noteActive, activeAtCrash"],
]);

/** Lets the CommonJS packages in a bundle for Node require its built-in modules. */
const REQUIRE_SHIM = 'const require = (await import("node:module")).createRequire(import.meta.url);';

function resolveModules(platform: string): Plugin {
  const sources = publicModules();
  return {
    name: "mcp-xs",
    setup(builder) {
      builder.onResolve({ filter: /^[^./]/ }, ({ path, importer }) => {
        // A broker is named by its user, so it gets this machine's resolver. A board's time server does not.
        if (path === "embedded:x-mcp-xs/resolve" && importer.startsWith(packagePath("transports"))) {
          return { path: join(platform, "..", "resolve.ts"), sideEffects: false };
        }
        if (PLATFORM_MODULES.has(path) || PLUGIN_MODULES.has(path))
          return { path, namespace: "platform", sideEffects: false };
        if (sources.has(path)) return { path: sources.get(path), sideEffects: false };
        if (path === "embedded:io/socket/tcp/tls")
          return { errors: [{ text: "The XS simulator has no TLS. Add --engine node." }] };
        // The SDK's cryptography has names that packages on npm have too.
        if (importer.startsWith(packagePath("transports", "tls"))) return { path, external: true };
        if (!/^(mcp-xs\/|embedded:)/.test(path)) return undefined;
        const known = [...sources.keys(), ...PLATFORM_MODULES.keys()].join(", ");
        return { errors: [{ text: `The simulator has no module "${path}". It has ${known}.` }] };
      });
      // The one file of this package that is imported for its effect: it defines the globals.
      builder.onResolve({ filter: /platform\.ts$/ }, ({ path }) =>
        path === platform ? { path, sideEffects: true } : undefined,
      );
      builder.onLoad({ filter: /./, namespace: "platform" }, ({ path }) => {
        const file = PLUGIN_MODULES.has(path) ? join(platform, "..", "plugins.ts") : platform;
        const names = PLATFORM_MODULES.get(path) ?? PLUGIN_MODULES.get(path);
        return { contents: `export { ${names} } from ${JSON.stringify(file)};`, resolveDir: packagePath() };
      });
    },
  };
}

function supplyBoard(board: Board): Plugin {
  const contents = `import { deepFreeze } from "./src/freeze";
    export default /* @__PURE__ */ deepFreeze(${JSON.stringify(board)});`;
  return {
    name: "board",
    setup(builder) {
      builder.onResolve({ filter: /^mcp-xs\/board$/ }, ({ path }) => ({ path, namespace: "board" }));
      builder.onLoad({ filter: /./, namespace: "board" }, () => ({ contents, resolveDir: packagePath() }));
    },
  };
}

function substitute(substitutes: ReadonlyMap<string, string>): Plugin {
  return {
    name: "substitute",
    setup(builder) {
      builder.onLoad({ filter: /./, namespace: "file" }, ({ path }) =>
        substitutes.has(path) ? { contents: `export * from ${JSON.stringify(substitutes.get(path))};` } : undefined,
      );
    },
  };
}

/**
 * One ES module for a host, holding only the code that the entry uses.
 *
 * @example
 * const program = await bundle({ entry: 'export { default } from "/home/me/main.ts";', engine: "xs" });
 */
export async function bundle(options: BundleOptions): Promise<string> {
  const { entry, engine, board = BOARDS[0], substitutes = new Map(), plugins = [], quiet } = options;
  const host = packagePath("host-sim", engine);
  const platform = join(host, "platform.ts");
  const onNode = engine === "node";
  const replaced = new Map(substitutes);
  if (onNode) replaced.set(packagePath("src", "engine.ts"), join(host, "engine.ts"));
  if (onNode) replaced.set(packagePath("transports", "tls", "index.ts"), join(host, "tls.ts"));
  try {
    const { outputFiles, warnings } = await build({
      stdin: { contents: `import ${JSON.stringify(platform)};\n${entry}`, resolveDir: packagePath() },
      bundle: true,
      write: false,
      format: "esm",
      // Class fields stay as written, as in a board's build.
      target: "es2022",
      charset: "utf8",
      logLevel: "silent",
      plugins: [
        ...plugins,
        supplyBoard(board),
        simulatedHardware(),
        resolveModules(platform),
        substitute(replaced),
        schemaPlan(options, bundle),
      ],
      ...(onNode
        ? { platform: "node", sourcemap: "inline", sourceRoot: join(process.cwd(), "/"), banner: { js: REQUIRE_SHIM } }
        : { platform: "neutral", mainFields: ["module", "main"] }),
    });
    if (!quiet) process.stderr.write((await formatMessages(warnings, { kind: "warning" })).join(""));
    return outputFiles[0].text;
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (!errors) throw error;
    if (errors[0]?.detail instanceof UserError) throw errors[0].detail;
    const messages = await formatMessages(errors, { kind: "error" });
    throw new UserError(`the app does not compile.\n\n${messages.join("").trimEnd()}`, { cause: error });
  }
}
