// The manifests against the import graph. This needs no SDK.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { build } from "esbuild";
import { publicModules } from "../../cli/package";
import { root } from "../support/sim";

/** Our TypeScript modules in a manifest and in those it includes: each file, from the root, and its module name. */
function modulesOf(manifest: string, found = new Map<string, string>()): Map<string, string> {
  const { include = [], modules = {} } = JSON.parse(readFileSync(manifest, "utf8"));
  const folder = dirname(manifest);
  for (const path of include) if (!path.startsWith("$")) modulesOf(resolve(folder, path), found);
  for (const [name, source] of Object.entries<string>(modules)) {
    const path = resolve(folder, source);
    const stems = name.endsWith("*") ? readdirSync(dirname(path)).map((file) => file.replace(/\.ts$/, "")) : [""];
    for (const stem of stems) {
      const file = `${path.replace("*", stem)}.ts`;
      const key = relative(root, file);
      // "~" keeps a file out, whichever manifest lists it.
      if (existsSync(file) && found.get(key) !== "~") found.set(key, name.replace("*", stem));
    }
  }
  return found;
}

/** The files that run when `entry` is imported. */
async function importsOf(entry: string): Promise<string[]> {
  const options = { bundle: true, write: false, metafile: true, packages: "external", format: "esm" } as const;
  const { metafile } = await build({ ...options, entryPoints: [entry], absWorkingDir: root });
  return Object.keys(metafile.inputs);
}

/** Where a bundle needs a manifest of that name for the SDK's modules, the one with our own is in source/. */
const manifestOf = (name: string) =>
  [join(root, "manifests", "source", `${name}.json`)].find(existsSync) ?? join(root, "manifests", `${name}.json`);

describe("the manifests", () => {
  const entries = [...publicModules()].map(([name, file]) => [
    name.split("/")[1] ?? "full",
    name,
    relative(root, file),
  ]);

  for (const [manifest, specifier, entry] of [...entries, ["tools", "mcp-xs", "src/core.ts"]]) {
    it(`${manifest}.json has "${specifier}" and all that it imports, named by their paths`, async () => {
      const modules = modulesOf(manifestOf(manifest));
      const nameOf = (file: string) => `mcp-xs/${file.replace(/\.ts$/, "")}`;
      assert.deepEqual(
        (await importsOf(entry)).filter((file) => modules.get(file) !== nameOf(file)),
        [],
      );

      const door = `manifests/entries/${manifest}.ts`;
      const exported = manifest === "signal" ? "{ default }" : "*";
      assert.equal(modules.get(door), specifier);
      assert.equal(readFileSync(join(root, door), "utf8"), `export ${exported} from "${nameOf(entry)}";\n`);
      assert.deepEqual(JSON.parse(readFileSync(manifestOf(manifest), "utf8")).preload, [specifier]);
    });
  }

  it("give the demo no optional feature but its metrics, and no transport but HTTP", () => {
    const files = [...modulesOf(join(root, "manifest.json"))].flatMap(([file, name]) => (name === "~" ? [] : file));
    assert.ok(files.includes("examples/demo.ts") && files.includes("transports/http/index.ts"));
    assert.deepEqual(
      files.filter((file) => /^src\/(features\/(?!metrics)|index)|^transports\/(?!http\/).*\//.test(file)),
      [],
    );
    assert.deepEqual(
      files.filter((file) => /client|response-reader|download/.test(file)),
      [],
    );
  });
});
