// Turns an app that lies anywhere on disk into a project that mcconfig can build.
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "acorn";
import type { OnResolveArgs, Plugin, PluginBuild } from "esbuild";
import type { Board } from "../../boards/catalog/index";
import { bundleApp } from "../app-file";
import { packagePath } from "../package";
import { restoreConstants } from "./constants";

const ASKING = "mcp-xs-linker";

/** Whether a manifest has to supply a module: nothing has it, or only the simulator. */
async function isForManifest(builder: PluginBuild, args: OnResolveArgs): Promise<boolean> {
  const { path, importer, resolveDir, kind } = args;
  const found = await builder.resolve(path, { importer, resolveDir, kind, pluginData: ASKING });
  if (found.errors.length > 0) return true;
  if (builder.initialOptions.platform === "node" || path === "mcp-xs/board") return false;
  return found.namespace !== "file" || found.path.startsWith(packagePath("host-sim"));
}

function forTheLinker(app: string): Plugin {
  return {
    name: "linker",
    setup(builder) {
      // The build for Node is the load that prepares the schemas. There an empty class stands in for an SDK's module.
      const onNode = builder.initialOptions.platform === "node";
      builder.onResolve({ filter: /^app$/ }, () => ({ path: app }));
      builder.onResolve({ filter: /^[^./]/ }, async (args) => {
        const { path, importer, pluginData } = args;
        if (pluginData === ASKING || !(await isForManifest(builder, args))) return undefined;
        // An app may import a module for its effect alone. Our own code never does.
        const sideEffects = !["boards", "src", "transports"].some((layer) => importer.startsWith(packagePath(layer)));
        return onNode ? { path, namespace: "sdk" } : { path, external: true, sideEffects };
      });
      builder.onLoad({ filter: /./, namespace: "sdk" }, () => ({ contents: "module.exports = class {};" }));
      const simulator = packagePath("host-sim", "xs", "platform.ts");
      builder.onLoad({ filter: /platform\.ts$/ }, ({ path }) => (path === simulator ? { contents: "" } : undefined));
    },
  };
}

/**
 * The source `entry` and all that it uses, as one module to preload. As in the simulator, unused features, unused
 * keywords and the schema compiler are left out. It imports only what a manifest must supply.
 */
export async function bundleEntry(entry: string, app: string, board?: Board): Promise<string> {
  return restoreConstants(await bundleApp(app, { entry, board, engine: "xs", plugins: [forTheLinker(app)] }));
}

/** As `bundleEntry`, to load on Node. */
export function bundleForNode(entry: string, app: string, board: Board): Promise<string> {
  return bundleApp(app, { entry, board, engine: "node", quiet: true, plugins: [forTheLinker(app)] });
}

/** As `bundleEntry`, for a start-up module in the file `main`, which imports the app as "app". */
export function bundleMain(main: string, app: string): Promise<string> {
  return bundleEntry(`export { default } from ${JSON.stringify(main)};`, app);
}

/** The specifiers that a bundle imports. */
export function importsOf(bundle: string): string[] {
  const { body } = parse(bundle, { ecmaVersion: "latest", sourceType: "module" });
  return [...new Set(body.flatMap((node) => (node.type === "ImportDeclaration" ? `${node.source.value}` : [])))];
}

/** Writes a manifest in `folder`, and returns its path. */
export async function writeManifest(folder: string, manifest: object): Promise<string> {
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, "manifest.json"), JSON.stringify({ build: { NAME: "mcp-xs" }, ...manifest }, null, 2));
  return join(folder, "manifest.json");
}

/**
 * Writes a project of a bundle, the manifests that have its platform's modules, and any `more` modules by specifier.
 * Returns the project's manifest.
 *
 * @example await writeProject("/tmp/fan", await bundleMain("/…/boards/main.ts", app), "/…/boards/manifest.json");
 */
export async function writeProject(
  folder: string,
  main: string,
  manifests: string | string[],
  more: Record<string, string> = {},
): Promise<string> {
  const digest = importsOf(main).includes("crypt") ? ["$(MODDABLE)/modules/crypt/digest/manifest.json"] : [];
  const sources = Object.entries({ ...more, main });
  const fileOf = (specifier: string): string => `./${specifier.replaceAll("/", "-")}`;
  const manifest = await writeManifest(folder, {
    include: [manifests, digest].flat(),
    modules: Object.fromEntries(sources.map(([specifier]) => [specifier, fileOf(specifier)])),
    preload: sources.map(([specifier]) => specifier),
  });
  for (const [specifier, source] of sources) await writeFile(join(folder, `${fileOf(specifier)}.js`), source);
  return manifest;
}
