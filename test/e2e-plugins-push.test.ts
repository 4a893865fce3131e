// Which packages a device takes, and from whom.
import assert from "node:assert/strict";
import { sign } from "node:crypto";
import { signPackage } from "../cli/plugins/signing";
import { cli } from "./support/cli";
import { assertError } from "./support/peer";
import { Device, hostApp, KEY_BITS, keyFile, keyOf, pack, sharedDevice, TOKEN, versioned } from "./support/plugins";
import { root, startSim } from "./support/sim";

const METHODS = ["list", "begin", "write", "commit", "remove"].map((name) => `plugins/${name}`);

describe("pushing a package", () => {
  const on = sharedDevice();
  const source = versioned("signed", "1.0.0");
  const signedLine = (line: string, hash = "sha256") =>
    `${line}\n${sign(hash, Buffer.from(line), keyOf()).toString("hex")}\n`;

  it("takes an example from the command, which compiles it for this engine", async () => {
    const args = ["plugin", "push", on.device.sim.url, "examples/plugins/countdown.ts", "--token", TOKEN];
    const { all } = await cli(root, [...args, "--key", keyFile()], { MODDABLE: process.env.MODDABLE });
    assert.match(all, /^countdown 1.0.0 is running: countdown/);
    assert.equal(await on.device.text("countdown", { from: 2, stepMs: 1 }), "Lift-off");
  });

  it("takes Node's signatures of each key size", async () => {
    for (const bits of KEY_BITS) {
      for (let round = 0; round < 5; round++) await on.device.install(await pack(source, {}, keyOf(bits)));
    }
    assert.equal(await on.device.text("signed"), "1.0.0");
  });

  it("refuses one that is unsigned, signed by a stranger, or changed in its head", async () => {
    const { head, code } = await pack(source);
    const [line, signature] = head.split("\n");
    const flipped = (text: string, at: number) =>
      text.slice(0, at) + (text[at] === "1" ? "2" : "1") + text.slice(at + 1);
    const heads = [
      ...[
        "",
        "\n\n",
        line,
        `${line}\n`,
        `${line}\n\n`,
        `${head}more\n`,
        head.replaceAll("\n", "\r\n"),
        "é".repeat(1300),
      ],
      ...["0", "f", "g", " "].map((digit) => `${line}\n${digit.repeat(512)}\n`),
      `${line}\n${"1".padStart(512, "0")}\n`,
      `${line}\n${signature.slice(2)}\n`,
      signedLine(line, "sha1"),
      (await pack(source, {}, keyOf(2048, "stranger"))).head,
      ...[...line].map((_, at) => flipped(head, at)),
      ...[0, 255, 511].map((at) => `${line}\n${flipped(signature, at)}\n`),
    ];
    for (const one of heads) assertError(await on.device.push({ head: one, code }), 2201);
    assert.deepEqual(await on.device.states(), []);
  });

  it("refuses code that is changed, short or long, and keeps the old version", async () => {
    const { device } = on;
    await device.install(source);
    const { head, code } = await pack(versioned("signed", "1.0.1"));
    for (const at of [0, code.length >> 1, code.length - 1]) {
      const changed = Buffer.from(code.map((byte, place) => (place === at ? byte ^ 1 : byte)));
      assertError(await device.push({ head, code: changed }), 2202);
    }
    assertError(await device.push({ head, code: code.subarray(1) }), -32602, /bytes have come/);
    assertError(await device.push({ head, code: Buffer.concat([code, code]) }), 2202, /longer/);
    assert.equal(await device.text("signed"), "1.0.0");
  });

  it("refuses one that is oversize, for another engine, in a later format, or no code at all", async () => {
    const { device } = on;
    const { head, code, manifest } = await pack(source);
    const edited = (from: string, to: string) => ({ head: signedLine(head.split("\n")[0].replace(from, to)), code });
    for (const bytes of [20_000, 300_000, 2 ** 40])
      assertError(await device.push(edited(` ${code.length} `, ` ${bytes} `)), 2203);
    assertError(await device.push(edited(manifest.codeFormat, "xsa-1.0")), 2206, /compiled as xsa-1.0/);
    assertError(await device.push(edited("plugin 1", "plugin 2")), 2206, /later mcp-xs/);
    assertError(await device.push(edited(" signed ", " ../x ")), 2206);
    assertError(
      await device.push(signPackage(manifest, Buffer.from("no { code, of any engine at all"), keyOf())),
      2205,
    );
  });

  it("refuses an older version or an earlier build, also after a remove", async () => {
    const { device } = on;
    const [early, old] = [
      await pack(versioned("aging", "1.10.0")),
      await pack(versioned("aging", "1.9.0"), { built: 2e12 }),
    ];
    const current = await pack(versioned("aging", "1.10.0"));
    await device.install(old);
    await device.install(current);
    for (const step of [async () => {}, () => device.remove("aging")]) {
      await step();
      assertError(await device.push(old), 2204, /has had version 1.10.0/);
      assertError(await device.push(early), 2204, /a later build/);
    }
    await device.install(current);
  });

  it("passes over a piece that comes again, and refuses one that is out of place or malformed", async () => {
    const { device } = on;
    const { head, code } = await pack(versioned("pieces", "1.0.0"));
    const { upload } = (await device.ask("plugins/begin", { head })).result;
    const write = (offset: unknown, data: unknown = code.toString("base64", 0, 30), id = upload) =>
      device.ask("plugins/write", { upload: id, offset, data });
    for (let round = 0; round < 2; round++) assert.deepEqual((await write(0)).result, { received: 30 });
    for (const offset of [31, 15, -1, 1.5, "30", null]) assertError(await write(offset), -32602);
    for (const data of ["*", "QUJD*A==", 7, null]) assertError(await write(30, data), -32602);
    assertError(await write(30, "", "another"), 2207);
    await device.install(versioned("between", "1.0.0"));
    assertError(await write(30), 2207);
    assertError(await device.ask("plugins/commit", { upload }), 2207);
    assertError(await device.ask("plugins/remove", { name: "pieces" }), -32602, /no plugin "pieces"/);
  });

  it("needs the owner's token", async () => {
    const { head } = await pack(source);
    assert.equal((await on.device.ask("plugins/begin", { head }, "wrong")).result, undefined);
    const open = new Device(await startSim({ app: hostApp() }));
    try {
      for (const method of METHODS) assertError(await open.ask(method, { head }), 1403);
    } finally {
      await open.stop();
    }
  });

  it("is the owner's alone among agents, is audited, and brings tools that roles hold", async () => {
    const app = hostApp({
      imports: 'import { audit, governor, guard, roles } from "mcp-xs/access";',
      more: `extensions: [audit(), governor(), guard(),
        roles({ roles: { viewer: { tools: ["echo"] } }, agents: { deputy: "owner", screen: "viewer" } })]`,
    });
    const tokens = { deputy: "the-deputy's-t0ken-1234", screen: "the-screen's-t0ken-1234" };
    const args = Object.entries(tokens).flatMap(([name, token]) => ["--agent", `${name}=${token}`]);
    const device = await Device.start({ app, args });
    try {
      await device.install(versioned("signed", "1.0.0", `start: () => granted("log")("says ${TOKEN}")`));
      await device.sim.waitFor(/signed: says/);
      assert.ok(!device.sim.stderr().includes(TOKEN));
      for (const method of METHODS) {
        assertError(await device.ask(method, { name: "signed" }, tokens.deputy), 1403);
        assertError(await device.ask(method, { name: "signed" }, tokens.screen), -32601);
      }
      assert.ok((await device.ask("tools/call", { name: "signed" }, tokens.deputy)).result);
      assertError(await device.ask("tools/call", { name: "signed" }, tokens.screen), -32602, /unknown tool/);
      await device.remove("signed");
      const trail = JSON.stringify((await device.ask("audit/read")).result);
      assert.match(trail, /plugins\/commit[^]*plugins\/remove/);
    } finally {
      await device.stop();
    }
  });
});
