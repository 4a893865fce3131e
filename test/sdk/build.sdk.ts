// `build`, `flash` and `selftest` through the SDK's real mcconfig and makefile. `npm run sdk:test` runs this.
// Scripts that record their arguments stand in for ESP-IDF and its compilers, so no C is compiled.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, readdirSync, readFileSync, statSync } from "node:fs";
import { sdkPath } from "../../cli/firmware/sdk";
import { cli, openCable, scratch, startCli } from "../support/cli";
import { startSim } from "../support/sim";

const PASSWORD = 'hunter"22 $(x) #é';
const TOKEN = "s3cret-T0ken";
const RECORD = '#!/bin/bash\necho "${0##*/} $*" >> "$CALLS"\n';
const IDF = `${RECORD}case " $* " in
  *" reconfigure "*) mkdir -p build/config && touch build/config/sdkconfig.h;;
  *" build "*) grep -h -o '${TOKEN}' ../mc.xs.c; [ -z "$IDF_FAILS" ] && touch build/xs_esp32.{elf,bin};;
esac`;
const COMPILER = `${RECORD}while [ $# -gt 0 ]; do case $1 in -o | crs) touch "$2";; esac; shift; done`;
const appWith = (imports: string, run: string) => `${imports}
  import { defineServer, tool } from "mcp-xs";
  const inputSchema = { type: "object", properties: { n: { type: "integer" } } };
  const tools = [tool({ name: "t", inputSchema, run: () => ${run} })];
  export default defineServer({ name: "a", version: "1", tools: Object.freeze(tools) });`;

describe("building for a board", () => {
  const space = scratch("mcp-xs-build-");
  const project = () => space.path("my 'project'");
  const write = (name: string, text: string) => space.write(`my 'project'/${name}`, text);
  const sdkOnly = () => ({ MODDABLE: sdkPath(), MCP_XS_CACHE: space.path("cache") });
  const calls = () => readFileSync(space.path("calls"), "utf8");

  function withIdf(version = "v6.0.1") {
    space.write("idf/export.sh", `export PATH="${space.path("tools")}:$PATH"\n`);
    space.write("tools/idf.py", IDF, 0o755);
    space.write("tools/python", '#!/bin/sh\nexec python3 "$@"\n', 0o755);
    for (const tool of ["gcc", "g++", "ar", "objdump"]) space.write(`tools/xtensa-esp32-elf-${tool}`, COMPILER, 0o755);
    const git = ["-C", space.path("idf"), "-c", "user.name=test", "-c", "user.email=test@example.invalid"];
    for (const args of [["init"], ["commit", "--allow-empty", "-m", "x"], ["tag", "-am", "x", version]]) {
      execFileSync("git", [...git, ...args], { stdio: "pipe" });
    }
    return { ...sdkOnly(), IDF_PATH: space.path("idf"), CALLS: space.path("calls") };
  }

  async function init() {
    await cli(space.folder, ["init", "--yes", "--name", "fan", project()]);
    write(".env", `WIFI_SSID=home\nWIFI_PASSWORD='${PASSWORD}'\nMCP_XS_TOKEN=${TOKEN}\n`);
  }

  it("links with no ESP-IDF, settings or secrets, and reports against the board", async () => {
    write("a.ts", appWith("let presses = 0;", "++presses"));
    const { code, all } = await cli(project(), ["build", "a.ts", "--link-only", "--board", "esp32c3"], sdkOnly());
    assert.equal(code, 0, all);
    assert.match(all, /Flash: [\d,]+ of [\d,]+ bytes[^]*RAM: +[\d,]+ of 88,064 bytes[^]*1 linker warnings[^]*presses/);
  });

  it("gives a pin that the board cannot use as the one reason", async () => {
    write(
      "a.ts",
      `import { defineServer } from "mcp-xs"; import { digitalOut } from "mcp-xs/hardware";
      export default defineServer({ name: "a", version: "1", tools: [digitalOut({ name: "pump", pin: 6 })] });`,
    );
    const { code, stderr } = await cli(project(), ["build", "a.ts", "--link-only", "--board", "esp32"], sdkOnly());
    assert.equal(code, 1);
    assert.match(
      stderr,
      /mcp-xs: the app failed to load: digitalOut "pump": .*GPIO 6 is wired to the flash.*work\.\n$/,
    );
  });

  it("names the manifest of an SDK's module, and links once the settings have it", async () => {
    await init();
    write(".env", "not read");
    write("app.ts", appWith('import { CRC8 } from "crc";', "new CRC8(7).checksum(new ArrayBuffer(1))"));
    const refused = await cli(project(), ["build", "--link-only"], sdkOnly());
    const [line] = /^ {2}- \$\(MODDABLE\).*crc.*$/m.exec(refused.stderr) ?? assert.fail(refused.all);
    appendFileSync(`${project()}/mcp-xs.yaml`, `${line}\n`);
    const { code, stderr } = await cli(project(), ["build", "--link-only"], sdkOnly());
    assert.deepEqual([code, stderr], [0, "Linking app.ts for esp32\n"]);
  });

  it("notices a native function that no C source defines", async () => {
    await init();
    space.write("extra/blink.js", 'export default function blink() { native("xs_blink").call(this); }');
    const manifest = space.write("extra/manifest.json", '{ "modules": { "*": "./blink" }, "preload": "blink" }');
    appendFileSync(`${project()}/mcp-xs.yaml`, `  - ${manifest}\n`);
    write("app.ts", appWith('import blink from "blink";', "blink()"));
    assert.match((await cli(project(), ["build", "--link-only"], sdkOnly())).stderr, /seems to define xs_blink\./);
  });

  it("refuses an ESP-IDF that the SDK would", async () => {
    await init();
    assert.match((await cli(project(), ["build"], withIdf("v5.4"))).stderr, /needs ESP-IDF v6.0.*v5.4/);
  });

  it("puts the secrets into the image and nowhere in view, and fails when ESP-IDF does", async () => {
    await init();
    const env = withIdf();
    const { code, all } = await cli(project(), ["build"], env);
    assert.equal(code, 0, all);
    assert.match(all, /^The firmware is in[^]*^\*\*\*$/m);
    assert.doesNotMatch(all + calls(), /hunter|s3cret/);
    const folder = space.path(`cache/${readdirSync(space.path("cache"))[0]}`);
    assert.equal(statSync(folder).mode & 0o077, 0);
    const image = readFileSync(`${folder}/firmware/tmp/esp32/nodemcu/release/mcp-xs/mc.xs.c`, "utf8");
    assert.ok(image.includes(TOKEN) && /hunter\\"22 \$\(x\) #/.test(image));
    assert.deepEqual(readdirSync(project()).sort(), [".env", ".gitignore", "app.ts", "mcp-xs.yaml", "tsconfig.json"]);

    const failed = await cli(project(), ["build"], { ...env, IDF_FAILS: "1" });
    assert.equal(failed.code, 1);
    assert.match(failed.stderr, /made no firmware/);
  });

  it("flashes through the port, and follows the log to the device's URL", async () => {
    await init();
    const cable = space.keep(await openCable(space.folder));
    const flash = space.keep(startCli(project(), ["flash", "--port", cable.path], withIdf()));
    await flash.waitFor(/Press its reset button/);
    assert.match(calls(), new RegExp(`^idf.py -n build$[^]*^idf.py -p ${cable.path} -b 921600 -n flash `, "m"));
    cable.child.stdin.write("mcp-xs: serving MCP at http://192.0.2.7/mcp (http://fan.local/mcp)\r\n");
    await flash.waitForOutput(/fan is at http:\/\/192.0.2.7\/mcp[^]*claude mcp add/);
  });

  it("runs the self-test against the address in the log", async () => {
    await init();
    const cable = space.keep(await openCable(space.folder));
    const device = space.keep(await startSim({ args: ["--token", TOKEN] }));
    const test = space.keep(startCli(project(), ["selftest", "--port", cable.path], withIdf()));
    await test.waitFor(/Press its reset button/);
    cable.child.stdin.write(`mcp-xs: serving MCP at ${device.url}\r\n`);
    assert.equal(await test.exited, 0, test.stdout() + test.stderr());
    assert.match(test.stdout(), /ok +The board's log[^]*All 12 checks passed/);
  });
});
