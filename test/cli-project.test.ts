// init, and the two files that it writes, as people save them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import fc from "fast-check";
import { readSecrets, secretLine } from "../cli/project/secrets";
import { parseSettings } from "../cli/project/settings";
import { readText } from "../cli/project/text";
import { BIN, cli, onTerminal, scratch } from "./support/cli";

describe(".env", () => {
  const space = scratch();
  const read = (contents: string | Uint8Array) => readSecrets(space.write(".env", contents));

  const passwords: [string, string][] = [
    ["WIFI_PASSWORD=hunter22", "hunter22"],
    ["\uFEFFWIFI_PASSWORD=hunter22\r\n", "hunter22"],
    ["# a comment\rWIFI_PASSWORD=hunter22\r", "hunter22"],
    ["  export WIFI_PASSWORD = hunter22  ", "hunter22"],
    ["WIFI_PASSWORD=hunter#22", "hunter#22"],
    ["WIFI_PASSWORD=hunter two two", "hunter two two"],
    ["WIFI_PASSWORD=$hunter${HOME}==", "$hunter${HOME}=="],
    ["WIFI_PASSWORD=00123456", "00123456"],
    ["WIFI_PASSWORD=hunter's\\n", "hunter's\\n"],
    ['WIFI_PASSWORD=" hunter # 22 " # the router\'s', " hunter # 22 "],
    [`WIFI_PASSWORD='hunter\\n"é'`, 'hunter\\n"é'],
    ["WIFI_PASSWORD=\nDATABASE_URL=x\nWIFI_PASSWORD=hunter22", "hunter22"],
  ];
  for (const [text, password] of passwords) {
    it(`reads ${JSON.stringify(text)}`, () => assert.equal(read(text).password, password));
  }

  const mistakes: [string | Uint8Array, RegExp][] = [
    ["\nWIFI_PASSWORD=hunter #22", /line 2: WIFI_PASSWORD has a # .*single quotes/],
    ["WIFI_PASSWORD=#hunter22", /line 1: .*single quotes/],
    ['WIFI_PASSWORD="hunter\\n22"', /line 1: .*escape.*single quotes/],
    ['WIFI_PASSWORD="hunter22\nWIFI_SSID="a"', /line 1: .*does not close/],
    ["WIFI_PASSWORD='hunter's'", /line 1: .*other kind/],
    ["WIFI_PASSWORD=“hunter22”", /line 1: .*curly/],
    ["WIFI_PASSWORD=hunter\u00a022", /line 1: .*no-break space/],
    ["WIFI_PASSWORD=\nhunter22", /line 2: this is not KEY=value/],
    ["WIFI_PASSWORD=hunter22\nWIFI_PASSWORD=hunter23", /line 2: .*twice/],
    ["WIFI_PASWORD=hunter22", /line 1: unknown key WIFI_PASWORD. Did you mean WIFI_PASSWORD/],
    ["WIFI_PASSWORD=\nwifi_psk=hunter22", /line 2: .*Did you mean WIFI_PASSWORD/],
    ["TOKEN=hunter22", /Did you mean MCP_XS_TOKEN/],
    ["MCP_XS_TOKEN=hunter 22", /line 1: .*without spaces/],
    [`WIFI_SSID=${"hunteré".repeat(5)}`, /32 bytes/],
    [Buffer.from("\uFEFFWIFI_PASSWORD=hunter22", "utf16le"), /UTF-16.*Save it as UTF-8/],
    [Buffer.from("WIFI_PASSWORD=hunter22", "utf16le"), /UTF-16/],
    [Buffer.from("WIFI_PASSWORD=hunteré", "latin1"), /not UTF-8/],
  ];
  for (const [text, message] of mistakes) {
    it(`explains ${message} without the secret`, () => {
      assert.throws(() => read(text), message);
      assert.throws(
        () => read(text),
        ({ message }) => !message.includes("hunter"),
      );
    });
  }

  it("reads a comment after the token", () => assert.equal(read("MCP_XS_TOKEN=a#b # new").token, "a#b"));

  it("reads back any password that init writes", () => {
    const password = fc.string({ unit: fc.constantFrom(..."a#$= \\n'\"é"), maxLength: 12 });
    const roundTrip = (value: string) => read(secretLine("WIFI_PASSWORD", value)).password === value;
    fc.assert(fc.property(password, roundTrip), { seed: 4, numRuns: 500 });
  });
});

describe("the settings", () => {
  const space = scratch();
  const BASE = "version: 1\nname: fan\nboard: esp32c3\n";

  it("takes the version in quotes too", () => {
    assert.equal(parseSettings(BASE.replace("1", '"1"'), "mcp-xs.yaml").name, "fan");
  });
  const read = (text: string) => parseSettings(readText(space.write("mcp-xs.yaml", text))!, "mcp-xs.yaml");

  it("have defaults, which ask for a token", () => {
    assert.deepEqual(read(`\uFEFF${BASE.replaceAll("\n", "\r\n")}`), {
      ...{ version: 1, name: "fan", board: "esp32c3", app: "app.ts", manifests: [] },
      ...{ transports: { http: { port: 80 } }, allowAnyoneWithoutToken: false },
    });
  });

  it("take transports by name or with options", () => {
    assert.deepEqual(read(`${BASE}transports: [http, serial]`).transports, { http: { port: 80 }, serial: {} });
    assert.deepEqual(read(`${BASE}transports:\n  serial:\n`).transports, { serial: {} });
    assert.deepEqual(read(`${BASE}transports:\n  http: { port: "81" } # x`).transports, { http: { port: 81 } });
  });

  const mistakes: [string, RegExp][] = [
    [BASE.replace("board", "bord"), /line 3: unknown key "bord". Did you mean "board"/],
    [`${BASE}limits:\n  maxBodyByte: 1`, /line 5: .*Did you mean "maxBodyBytes"/],
    [`${BASE}limits:\n  maxBodyBytes: 8k`, /line 5: limits.maxBodyBytes must be a whole number/],
    [`${BASE}transports:\n  pigeon:`, /line 5: unknown key "pigeon". The keys here are http, serial/],
    [`${BASE}transports:\n`, /line 4: transports must have at least one/],
    [`${BASE}transports:\n  http:\n    port: 70000`, /line 6: transports.http.port must be a whole number from 1 to/],
    [`${BASE}transports:\n\thttp:`, /line 5: Tabs/],
    [`${BASE}name: other`, /line 4: .*unique/],
    [`${BASE}token: hunter22`, /line 4: .*belong in .env/],
    [`${BASE}allowAnyoneWithoutToken: no`, /line 4: .*true or false/],
    [BASE.replace("1", "2"), /line 1: version must be 1/],
    [BASE.replace("fan", "my fan"), /line 2: name .*NAME.local/],
    [BASE.replace("c3", "c9"), /line 3: .*esp32s3/],
    ["", /needs a line such as "version: 1"/],
    [BASE.replace("name: ", "name:\u00a0"), /line 2: .*no-break space/],
    [BASE.replace("fan", ""), /line 2: name has no value/],
    ["name=fan", /key: value/],
  ];
  for (const [text, message] of mistakes) it(`explain ${message}`, () => assert.throws(() => read(text), message));
});

describe("mcp-xs init", () => {
  const space = scratch();
  const text = (name: string) => readFileSync(space.path(name), "utf8");
  const git = (...args: string[]) => execFileSync("git", args, { cwd: space.folder, encoding: "utf8", stdio: "pipe" });

  it("makes a project whose token is new, private and ignored", async () => {
    const { code, all } = await cli(space.folder, ["init", "--yes", "--name", "007", "--board", "esp32-c3"]);
    assert.equal(code, 0, all);
    assert.match(all, /npx mcp-xs sim[^]*npx mcp-xs flash/);
    const { name, board } = parseSettings(text("mcp-xs.yaml"), "");
    assert.deepEqual([name, board], ["007", "esp32c3"]);
    const { token } = readSecrets(space.path(".env"));
    assert.match(token!, /^[0-9a-f]{32}$/);
    assert.ok(!all.includes(token!));
    assert.equal(statSync(space.path(".env")).mode & 0o077, 0);
    git("init");
    assert.equal(git("check-ignore", ".env"), ".env\n");
    assert.equal((await cli(space.folder, ["token"])).stdout, `${token}\n`);

    const other = await cli(space.folder, ["init", "--yes", "Über Pump"]);
    assert.match(other.stdout, /cd '.*Über Pump'/);
    assert.match(text("Über Pump/mcp-xs.yaml"), /name: uber-pump/);
    assert.notEqual(readSecrets(space.path("Über Pump/.env")).token, token);
  });

  it("keeps what is there, and changes nothing the second time", async () => {
    const mine = { "package.json": "{}", "app.ts": "// mine", ".gitignore": "out", ".env": "WIFI_SSID=home" };
    for (const [name, contents] of Object.entries(mine)) space.write(name, contents);
    assert.equal((await cli(space.folder, ["init", "--yes"])).code, 0);
    assert.deepEqual([text("package.json"), text("app.ts")], ["{}", "// mine"]);
    assert.equal(text(".gitignore"), "out\n.env\nnode_modules\n");
    assert.match(text(".env"), /^WIFI_SSID=home\nWIFI_PASSWORD=''\nMCP_XS_TOKEN=\w+\n$/);
    const before = readdirSync(space.folder).map(text);
    assert.equal((await cli(space.folder, ["init", "--yes", "--name", "other"])).code, 0);
    assert.deepEqual(readdirSync(space.folder).map(text), before);
  });

  it("writes no token into a .env that git tracks", async () => {
    space.write(".env", "");
    git("init");
    git("add", ".env");
    assert.match((await cli(space.folder, ["init", "--yes"])).stderr, /git rm --cached .env/);
    assert.equal(text(".env"), "");
  });

  it("names --yes where there is no terminal", async () => {
    const { code, stderr } = await cli(space.folder, ["init"]);
    assert.deepEqual([code, readdirSync(space.folder)], [1, []]);
    assert.match(stderr, /--yes/);
  });

  it("asks on a terminal, and does not show the password", async () => {
    const terminal = space.keep(
      onTerminal(space.folder, 'stty cols 100; "$NODE" "$BIN" init', { NODE: process.execPath, BIN }),
    );
    const dialogue: [RegExp, string][] = [
      [/Name of the device/, "pump"],
      [/esp32c6/, "\x1b[B"],
      [/USB cable/, ""],
      [/Wi-Fi network/, "Café #2"],
      [/Wi-Fi password/, "hunter's $22"],
    ];
    for (const [question, answer] of dialogue) {
      await terminal.waitForOutput(question);
      terminal.child.stdin.write(`${answer}\r`);
    }
    assert.equal(await terminal.exited, 0, terminal.stdout());
    assert.doesNotMatch(terminal.stdout(), /hunter/);
    const { ssid, password } = readSecrets(space.path(".env"));
    assert.deepEqual([ssid, password], ["Café #2", "hunter's $22"]);
    assert.match(text("mcp-xs.yaml"), /name: pump[^]*board: esp32s3/);
  });
});
