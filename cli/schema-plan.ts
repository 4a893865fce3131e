// Compiles an app's schemas before it is bundled for XS, by loading it once on Node.
import type { Plugin } from "esbuild";
import type { BundleOptions } from "./bundle";
import { runApart } from "./dry-load";
import { UserError } from "./errors";
import { packagePath } from "./package";
import type { Findings } from "./schema-recorder";

type Bundler = (options: BundleOptions) => Promise<string>;

const RECORDER = JSON.stringify(packagePath("cli", "schema-recorder.ts"));
const UNPLANNED = "The schemas cannot be prepared on Node, where";
const APP = "mcp-xs-dry-load";

/**
 * Replaces src/schema/prepare.ts. For XS its stand-in holds the app's schemas ready made, so the bundle has neither
 * the compiler nor any unused keyword. A mistake in a schema fails the build with a UserError as its `detail`.
 */
export function schemaPlan(options: BundleOptions, bundle: Bundler): Plugin {
  const prepare = packagePath("src", "schema", "prepare.ts");
  return {
    name: "schema-plan",
    setup(builder) {
      builder.onLoad({ filter: /prepare\.ts$/ }, async ({ path }) => {
        if (path !== prepare) return undefined;
        if (options.engine === "node") return { contents: `export { compileSchema } from ${RECORDER};` };
        const program = await bundle(dryLoadOf(options)).catch((error: Error) => error);
        // A warning is not shown if the build under way fails too, and that one's errors have the right places.
        if (program instanceof Error) return { warnings: [{ text: `${UNPLANNED} ${program.message}` }] };
        const findings = await runApart<Findings>(program);
        if ("mistake" in findings) throw new UserError(findings.mistake);
        return { contents: findings.module };
      });
    },
  };
}

function dryLoadOf(options: BundleOptions): BundleOptions {
  const app: Plugin = {
    name: APP,
    setup(builder) {
      builder.onResolve({ filter: new RegExp(`^${APP}$`) }, () => ({ path: APP, namespace: APP }));
      builder.onLoad({ filter: /./, namespace: APP }, () => ({ contents: options.entry, resolveDir: packagePath() }));
    },
  };
  const entry = `
    import { parentPort } from "node:worker_threads";
    import { examine } from ${RECORDER};
    parentPort.postMessage(await examine(() => import("${APP}")));`;
  return { ...options, entry, engine: "node", quiet: true, plugins: [app, ...(options.plugins ?? [])] };
}
