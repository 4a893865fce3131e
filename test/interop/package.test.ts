// The package as a user installs it, far from this checkout. npm fetches its dependencies.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { publicModules } from "../../cli/package";
import { finished, startProgram } from "../support/cli";
import { root } from "../support/sim";

const SUBPATHS = [...publicModules().keys()];
const TYPED = `
  import Digital from "embedded:io/digital";
  import Listener from "embedded:io/socket/listener";
  import { tool } from "mcp-xs";
  import Timer from "timer";
  ${SUBPATHS.map((name, at) => `import * as m${at} from "${name}";`).join("\n")}
  type HasAny<Module> = { [Name in keyof Module]-?: 0 extends 1 & Module[Name] ? Name : never }[keyof Module];
  ${SUBPATHS.map((_, at) => `export const typed${at}: [HasAny<typeof m${at}>] extends [never] ? 1 : 0 = 1;`).join("\n")}
  const inputSchema = { type: "object", properties: { percent: { type: "integer" } }, required: ["percent"] } as const;
  tool({ name: "right", inputSchema, run: ({ percent }) => percent.toFixed() });
  // @ts-expect-error
  tool({ name: "wrong", inputSchema, run: ({ precent }) => precent });
  Timer.set(() => new Digital({ pin: 2, mode: Digital.Output }).write(1), 10);
  console.log("a board has this too");
  // @ts-expect-error
  Timer.set("soon");
  // @ts-expect-error
  new Digital({ pni: 2 });
  // @ts-expect-error
  new Listener({ port: "80" });`;
const MAIN = `
  import { defineServer, serve, tool } from "mcp-xs";
  import { http } from "mcp-xs/http";
  for (const name of ${JSON.stringify(SUBPATHS)}) await import(name);
  const inputSchema = { type: "object", properties: { n: { type: "integer" } } };
  const tools = [tool({ name: "twice", inputSchema, run: ({ n }) => "" + 2 * n })];
  const transports = [http({ address: "127.0.0.1", port: 0, onListening: (port) => console.log("port", port) })];
  serve(defineServer({ name: "own", version: "1", tools }), { transports });`;

const sh = (cwd: string, command: string, ...args: string[]) =>
  execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" });

describe("the installed package", function () {
  this.timeout(300_000);
  let base: string;
  let copy: string;

  before(() => {
    base = mkdtempSync(join(tmpdir(), "mcp-xs-package-"));
    copy = join(base, "repository");
    const files = sh(root, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
    for (const file of files.filter((name) => name && existsSync(root + name))) cpSync(root + file, join(copy, file));
    sh(copy, "git", "init");
    sh(copy, "git", "add", ".");
    sh(copy, "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "Test");
  });
  after(() => rmSync(base, { recursive: true }));

  function packed() {
    symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
    sh(copy, "npm", "pack", "--pack-destination", base);
    return join(
      base,
      readdirSync(base).find((name) => name.endsWith(".tgz"))!,
    );
  }

  for (const [source, locate] of Object.entries({ "npm pack": packed, git: () => `git+${pathToFileURL(copy)}` })) {
    describe(`from ${source}`, () => {
      let folder: string;
      const mcp = (...args: string[]) => sh(folder, "npx", "--no", "mcp-xs", ...args);
      before(() => {
        mkdirSync((folder = join(base, `my ${source} project`)));
        writeFileSync(join(folder, "package.json"), "{}");
        sh(folder, "npm", "install", "--no-audit", "--no-fund", locate());
        assert.doesNotMatch(mcp("init", "--yes"), /npm install/);
      });

      it("serves a first tool on XS", async () => {
        const sim = startProgram(folder, [join(folder, "node_modules/.bin/mcp-xs"), "sim", "--port", "0"]);
        try {
          const [, url] = await sim.waitFor(/Serving MCP at (\S+)\n/);
          assert.equal(mcp("call", url, "greet", "name=Ada"), "Hello, Ada!\n");
        } finally {
          await sim.stop();
        }
      });

      it("has real types for every subpath and for a board's modules", () => {
        writeFileSync(join(folder, "typed.mts"), TYPED);
        for (const flags of [[], ["--module", "nodenext", "--moduleResolution", "nodenext"]]) {
          const tsc = spawnSync(join(root, "node_modules/.bin/tsc"), flags, { cwd: folder, encoding: "utf8" });
          assert.deepEqual([tsc.stdout, tsc.status], ["", 0]);
        }
      });

      it("runs a user's own main on plain Node", async () => {
        writeFileSync(join(folder, "main.mjs"), MAIN);
        const main = startProgram(folder, [process.execPath, "main.mjs"]);
        try {
          const [, port] = await main.waitForOutput(/port (\d+)\n/);
          assert.equal(mcp("call", `127.0.0.1:${port}`, "twice", "n=21"), "42\n");
        } finally {
          await main.stop();
        }
      });

      it("has all that doctor loads", async () => {
        const { stdout } = await finished(startProgram(folder, ["npx", "--no", "mcp-xs", "doctor"]));
        assert.match(stdout, /FAIL +Moddable SDK.*xs-dev[^]*Serial port[^]*WIFI_SSID/);
      });
    });
  }
});
