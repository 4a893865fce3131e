// What doctor, build, flash and logs do without the SDK. A pseudo-terminal is the board's port.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { parse } from "acorn";
import { BOARDS } from "../boards/catalog/index";
import { mainModule, secretsModule } from "../cli/firmware/main-module";
import { shellWord } from "../cli/shell";
import { cli, openCable, scratch, startCli } from "./support/cli";
import { root } from "./support/sim";

const SETTINGS = "version: 1\nname: fan\nboard: esp32\n";
const ENV = "WIFI_SSID=home\nWIFI_PASSWORD=hunter22\nMCP_XS_TOKEN=s3cret-T0ken\n";
const AWKWARD = "\"'`); $(exit 1) ${x} \\ \u2028 é";

describe("the commands for a board", () => {
  const space = scratch("mcp-xs-board-");
  beforeEach(() => {
    space.write("app.ts", "");
    space.write("mcp-xs.yaml", SETTINGS);
    space.write(".env", ENV);
  });

  /** An environment in which udev lists these ports, each with a USB vendor or none. */
  function plugIn(ports: Record<string, string | undefined>) {
    const entries = Object.entries(ports).map(
      ([name, vendor]) =>
        `P: /${name}\nN: ${name}\nE: DEVNAME=${space.path(name)}\n${vendor ? `E: ID_VENDOR_ID=${vendor}\n` : ""}`,
    );
    space.write("bin/udevadm", `#!/bin/sh\ncat <<END\n${entries.join("\n")}\nEND\n`, 0o755);
    return { PATH: `${space.path("bin")}:${process.env.PATH}` };
  }

  for (const command of [
    "init",
    "sim",
    "build",
    "flash",
    "logs",
    "doctor",
    "selftest",
    "tools",
    "call",
    "discover",
    "metrics",
    "audit",
    "token",
  ]) {
    it(`${command} has --help, and the manual has each of its options`, async () => {
      const { code, stdout } = await cli(space.folder, [command, "--help"]);
      assert.deepEqual([code, stdout.split(/\s/, 3)], [0, ["Usage:", "mcp-xs", command]]);
      const manual = readFileSync(`${root}docs/${command === "sim" ? "simulator" : "command-line"}.md`, "utf8");
      assert.deepEqual(
        stdout.match(/(?<=^ +(-\w, )?)--[\w-]+/gm)!.filter((option) => option !== "--help" && !manual.includes(option)),
        [],
      );
    });
  }

  for (const command of [["build"], ["build", "--link-only"], ["flash"], ["selftest"]]) {
    it(`${command.join(" ")} says how to get the SDK`, async () => {
      const { code, stderr } = await cli(space.folder, command, { MCP_XS_CACHE: space.path("cache") });
      assert.equal(code, 1);
      assert.match(stderr, /Moddable SDK.*xs-dev setup/);
    });
  }

  it("doctor names all that is missing at once, and the SDK's TCP fault", async () => {
    const { code, stdout } = await cli(space.folder, ["doctor"], { ...plugIn({}), CC: space.path("no-cc") });
    assert.equal(code, 1);
    for (const line of [
      /FAIL +C compiler.*--engine node/,
      /FAIL +Moddable SDK.*xs-dev setup/,
      /FAIL +ESP-IDF.*--device esp32/,
    ]) {
      assert.match(stdout, line);
    }
    assert.match(stdout, /warn +TCP[^]*1655\nwarn +Serial port.*\nok +Project: fan, for esp32/);
  });

  it("a board gets no firmware without a token, unless the settings say so", async () => {
    space.write(".env", "WIFI_SSID=home\n");
    assert.match(
      (await cli(space.folder, ["doctor"], plugIn({}))).stdout,
      /FAIL +Project: .*MCP_XS_TOKEN.*allowAnyone/,
    );
    space.write("mcp-xs.yaml", `${SETTINGS}allowAnyoneWithoutToken: true\n`);
    assert.match((await cli(space.folder, ["doctor"], plugIn({}))).stdout, /warn +Project: .*let anyone/);
  });

  it("logs finds the one board among other ports, hides the secrets, and says how to use the device", async () => {
    const cable = space.keep(await openCable(space.folder));
    symlinkSync(cable.path, space.path("ttyUSB1"));
    const env = plugIn({ ttyS0: undefined, ttyACM0: "046d", ttyUSB1: "10c4" });
    const logs = space.keep(startCli(space.folder, ["logs", "--reset"], env));
    await logs.waitFor(/Following .*ttyUSB1[^]*Press its reset button/);
    cable.child.stdin.write(
      Buffer.from("\xff\x00ets Jul 29\r\n\x1b[0;32mpsk hunter22, s3cret-T0ken\x1b[0m\r\nmcp-xs: serv", "latin1"),
    );
    cable.child.stdin.write("ing MCP at http://192.0.2.7/mcp (http://fan.local/mcp)\n");
    await logs.waitForOutput(/claude\n/);
    assert.match(logs.stdout(), /ets Jul 29\npsk \*\*\*, \*\*\*\n/);
    assert.match(
      logs.stdout(),
      /claude mcp add --transport http fan http:\/\/fan.local\/mcp .*'Authorization: Bearer \$\{MCP_XS_TOKEN\}'/,
    );
    assert.doesNotMatch(logs.stdout() + logs.stderr(), /hunter22|s3cret/);

    const next = space.keep(await openCable(space.folder));
    await cable.stop();
    await logs.waitFor(/has gone/);
    execFileSync("ln", ["-sfn", next.path, space.path("ttyUSB1")]);
    const again = setInterval(() => next.child.stdin.write("back again\n"), 100);
    await logs.waitForOutput(/back again/).finally(() => clearInterval(again));
  });

  it("logs asks which of several boards, and explains none", async () => {
    const several = await cli(space.folder, ["logs"], plugIn({ ttyUSB0: "1a86", ttyACM0: "303a" }));
    assert.match(several.stderr, /several boards[^]*ttyUSB0 \(WCH[^]*ttyACM0 \(Espressif/);
    assert.match((await cli(space.folder, ["logs"], plugIn({ ttyS0: undefined }))).stderr, /no board.*cable/);
    assert.match((await cli(space.folder, ["logs", "--port", space.path("gone")])).stderr, /there is no port/);
  });

  it("users' text stays text in generated code and printed commands", async () => {
    assert.equal(execFileSync("sh", ["-c", `printf %s ${shellWord(AWKWARD)}`], { encoding: "utf8" }), AWKWARD);
    const module = await import(`data:text/javascript,${encodeURIComponent(secretsModule({ password: AWKWARD }))}`);
    assert.equal(module.default.password, AWKWARD);
    const transports = { http: { port: 80, allowedHosts: [AWKWARD] } };
    const main = mainModule({ app: AWKWARD, name: AWKWARD, transports, manifests: [] }, BOARDS[0]);
    const texts: unknown[] = [];
    parse(main, { ecmaVersion: "latest", sourceType: "module", onToken: (token: any) => texts.push(token.value) });
    assert.equal(texts.filter((text) => text === AWKWARD).length, 3);
  });
});
