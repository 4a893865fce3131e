import { statSync } from "node:fs";
import type { BuildFailure } from "esbuild";
import { bundle, type BundleOptions } from "./bundle";
import { UserError } from "./errors";

/** Bundles an entry that imports the default export of the file `app`, and explains what is wrong with that. */
export async function bundleApp(app: string, options: BundleOptions): Promise<string> {
  if (!statSync(app, { throwIfNoEntry: false })?.isFile()) throw new UserError(`there is no app file at ${app}`);
  try {
    return await bundle(options);
  } catch (error) {
    const errors = ((error as Error).cause as BuildFailure | undefined)?.errors ?? [];
    if (!errors.some(({ location, text }) => location?.file === "<stdin>" && text.endsWith('"default"'))) throw error;
    throw new UserError(`${app} has no default export. End it with: export default defineServer({ … });`);
  }
}
