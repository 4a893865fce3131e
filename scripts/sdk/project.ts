// Turns an app that lies anywhere on disk into a project that mcconfig can build.
import { statSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Plugin } from "esbuild";
import { bundle } from "../../cli/bundle";
import { UserError } from "../../cli/errors";
import { packagePath } from "../../cli/package";
import { restoreConstants } from "./constants";

/** The modules that a manifest supplies. */
const PLATFORM_MODULES = /^(embedded:|mc\/|text\/|(timer?|crypt|mcp-xs\/(native|standard-io))$)/;

function forTheLinker(app: string): Plugin {
  return {
    name: "linker",
    setup(builder) {
      builder.onResolve({ filter: /^app$/ }, () => ({ path: app }));
      // The other build is the load on Node that prepares the schemas.
      if (builder.initialOptions.platform === "node") {
        builder.onResolve({ filter: /^mc\/config$/ }, ({ path }) => ({ path, namespace: "config" }));
        builder.onLoad({ filter: /./, namespace: "config" }, () => ({ contents: "export default {};" }));
        return;
      }
      builder.onResolve({ filter: PLATFORM_MODULES }, ({ path }) => ({ path, external: true, sideEffects: false }));
      const simulator = packagePath("host-sim", "xs", "platform.ts");
      builder.onLoad({ filter: /platform\.ts$/ }, ({ path }) => (path === simulator ? { contents: "" } : undefined));
    },
  };
}

/**
 * The start-up module `main` and all that it uses, as one module to preload. `main` imports the app as "app". As in
 * the simulator, unused features, unused keywords and the schema compiler are left out.
 */
export async function bundleMain(main: string, app: string): Promise<string> {
  if (!statSync(app, { throwIfNoEntry: false })?.isFile()) throw new UserError(`there is no app file at ${app}`);
  const entry = `export { default } from ${JSON.stringify(main)};`;
  return restoreConstants(await bundle({ entry, engine: "xs", plugins: [forTheLinker(app)] }));
}

/** Writes a manifest in `folder`, and returns its path. */
export async function writeManifest(folder: string, manifest: object): Promise<string> {
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, "manifest.json"), JSON.stringify({ build: { NAME: "mcp-xs" }, ...manifest }, null, 2));
  return join(folder, "manifest.json");
}

/**
 * Writes a project of a bundle and of the manifest that has its platform's modules. Returns the project's manifest.
 *
 * @example await writeProject("/tmp/fan", await bundleMain("/…/boards/main.ts", app), "/…/boards/manifest.json");
 */
export async function writeProject(folder: string, main: string, platformManifest: string): Promise<string> {
  const digest = /^import .* from "crypt";$/m.test(main) ? ["$(MODDABLE)/modules/crypt/digest/manifest.json"] : [];
  const manifest = await writeManifest(folder, { include: [platformManifest, ...digest], modules: { main: "./main" } });
  await writeFile(join(folder, "main.js"), main);
  return manifest;
}
