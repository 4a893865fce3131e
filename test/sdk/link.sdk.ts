// Links for the ESP32 with an installed SDK. `npm run sdk:test` runs this.
import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BOARDS } from "../../boards/catalog/index";
import { linkApp } from "../../cli/firmware/build";
import { missingNatives } from "../../cli/firmware/natives";
import { publicModules } from "../../cli/package";
import { link } from "../../cli/firmware/link";
import { manifestsFor } from "../../cli/firmware/manifests";
import { bundleMain, importsOf, writeManifest, writeProject } from "../../cli/firmware/project";
import { runTool, sdkPath } from "../../cli/firmware/sdk";
import { root } from "../support/sim";

const platform = "esp32/nodemcu";
const manifestOf = (name: string) =>
  [`${root}manifests/source/${name}.json`].find(existsSync) ?? `${root}manifests/${name}.json`;

describe("linking for the ESP32", () => {
  let output: string;
  beforeEach(() => (output = mkdtempSync(join(tmpdir(), "mcp-xs-link-"))));
  afterEach(() => rmSync(output, { recursive: true }));

  it("takes every manifest into another app, without a warning, and type-checks with the SDK's typings", async () => {
    const specifiers = [...publicModules().keys()].filter((name) => name !== "mcp-xs/stdio");
    const names = [...specifiers.map((name) => name.split("/")[1] ?? "full"), "transpile-only"];
    writeFileSync(
      join(output, "main.ts"),
      specifiers.map((name, at) => `export * as m${at} from "${name}";`).join("\n"),
    );
    const manifest = await writeManifest(output, {
      include: [sdkPath("examples", "manifest_base.json"), ...names.map(manifestOf)],
      modules: { main: "./main" },
      preload: ["main"],
    });
    const { folder, warnings, image } = await link({ manifest, platform, output, settings: { ssid: "a=b c" } });
    // A module's namespace is never a constant to the linker, and the SDK's own TLS modules keep state.
    assert.deepEqual(
      warnings.filter((warning) => !/^(main: m\d+|ssl\/(cache|cert)): /.test(warning)),
      [],
    );
    assert.deepEqual(
      specifiers.filter((name) => !image.preloaded.includes(name)),
      [],
    );
    assert.equal(image.ram.nativeStack, 16 * 1024);
    const linked = readFileSync(join(folder, "mc.xs.c"), "utf8");
    for (const kept of ["fx_Uint8Array_prototype_toBase64", "xs_textdecoder_decode", "xs_random_bytes", '"a=b c"']) {
      assert.ok(linked.includes(kept), kept);
    }

    const checks = ["--noEmit", "--noCheck", "false", "--noResolve", "false"];
    await runTool(["tsc", "-p", join(folder, "modules", "main-tsconfig.json"), ...checks]);
  });

  for (const board of BOARDS) {
    it(`gives the plugin host its partition, its built-ins and room for new names, on the ${board.name}`, async () => {
      const settings = { app: `${root}examples/plugin-host.ts`, transports: { serial: {} }, manifests: [] };
      const { folder, warnings, compilerWarnings } = await linkApp(settings, board);
      const read = (name: string) => readFileSync(join(folder, name), "utf8");
      assert.deepEqual([...warnings, ...compilerWarnings, ...missingNatives(folder)], []);
      const table = readdirSync(folder, { recursive: true, encoding: "utf8" }).find((name) =>
        /partitions\.csv$/.test(name),
      );
      assert.match(read(table!), /^xs, 0x40, 1, , 0x40000/m);
      assert.match(read("makefile"), /^STRIPS =\\\n\t-s "Atomics"\\\n\t-s "eval"\n/m);
      // The seventh number of the creation is the count by which the key table grows.
      assert.match(read("mc.xs.c"), /gxScripts,\s+\d+,\s+\{ (\d+, ){6}[1-9]/);
    });
  }

  for (const parts of [[], ["oauth"], ["oauth", "tls"]]) {
    it(`links a client with ${["each transport", ...parts].join(", ")}, without a warning of ours`, async () => {
      const imports = ["http", "stream", "mqtt", ...parts].map(
        (part) => `import { ${part} } from "mcp-xs/client-${part}";`,
      );
      const [auth, tls] = ["oauth", "tls"].map((part) => parts.includes(part));
      writeFileSync(
        join(output, "app.ts"),
        `import { defineServer, tool } from "mcp-xs";
        import { createClient, remoteTool } from "mcp-xs/client";
        ${imports.join("\n")}
        import { button } from "${root}examples/button";
        const remote = remoteTool({ name: "b", outputSchema: { type: "object" } });
        const run = (options) => [http, stream, mqtt].map((make) => createClient({
          transport: make({ ...options, auth: ${auth && "oauth(options)"}, tls: ${tls && "tls()"} }),
        }).callTool(remote, {}));
        const tools = [tool({ name: "a", run })];
        export default defineServer({ name: "a", version: "1", tools, extensions: [button] });`,
      );
      const main = await bundleMain(`${root}boards/main.ts`, join(output, "app.ts"));
      assert.equal(main.includes("code_challenge"), auth);
      const manifests = manifestsFor(
        { transports: { http: {} }, manifests: [] } as any,
        importsOf(main),
        `${root}manifests`,
      );
      const manifest = await writeProject(join(output, "project"), main, manifests);
      const { folder, warnings, compilerWarnings, modules } = await link({ manifest, platform, output });
      const makefile = readFileSync(join(folder, "makefile"), "utf8");
      assert.deepEqual([makefile.includes("tls-suites.js"), makefile.includes("ssl_ciphersuites.js")], [tls, false]);
      assert.deepEqual(
        importsOf(main).filter((name) => !modules.includes(name)),
        [],
      );
      // The SDK's own TLS modules keep state.
      const sources = [...warnings, ...compilerWarnings].map((warning) => warning.split(":")[0]);
      assert.deepEqual(sources.sort(), tls ? ["ssl/cache", "ssl/cert"] : [], warnings.join("\n"));
    });
  }

  it("warns of an app's writable state, and of nothing else in its bundle", async () => {
    writeFileSync(
      join(output, "app.ts"),
      `import { defineServer, tool } from "mcp-xs";
      let presses = 0;
      const press = tool({ name: "press", run: () => ++presses });
      export default defineServer({ name: "a", version: "1", tools: [press] });`,
    );
    const main = await bundleMain(`${root}boards/main.ts`, join(output, "app.ts"));
    const manifest = await writeProject(join(output, "project"), main, `${root}boards/manifest.json`);
    const { warnings, image } = await link({ manifest, platform, output });
    assert.equal(warnings.length, 1, warnings.join("\n"));
    assert.match(warnings[0], /presses: no const/);
    assert.ok(image.preloaded.includes("main") && image.stripped > 0);
  });
});
