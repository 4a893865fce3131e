// The mDNS responder against python-zeroconf. Both run in a network namespace that has no way out.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";
import { type Board, runBoard, toolCall } from "../fixtures/board/board";
import { mutate, Random } from "../support/mutate";
import { engines, root, run, type Running } from "../support/sim";

const SET_UP = `ip link set lo up multicast on && ip address add 10.9.0.1/24 dev lo &&
  ip route add 224.0.0.0/4 dev lo src 10.9.0.1 && exec /usr/bin/python3 "$0"`;
const SERVING = /serving MCP at (\S+) \(http:\/\/([^:]+):\d+\/mcp\)\n/;
const LABEL = "bob-s-greenhouse";

const name = (...labels: string[]) =>
  Buffer.from(labels.map((label) => String.fromCharCode(label.length) + label).join("") + "\0").toString("hex");
const header = (flags: number, ...counts: number[]) =>
  [0, flags, ...counts]
    .map((word) => word.toString(16).padStart(4, "0"))
    .join("")
    .padEnd(24, "0");
const HOST = name(LABEL, "local");
const addressRecord = (last: string) => `${HOST}000180010000007800040a0900${last}`;

for (const engine of engines) {
  describe(`mDNS on ${engine}`, () => {
    let resolver: Running;
    let answers: AsyncIterator<string>;
    let inside: string[];
    let boards: Board[];

    async function zeroconf(...request: unknown[]) {
      resolver.child.stdin.write(`${JSON.stringify(request)}\n`);
      const { value, done } = await answers.next();
      assert.ok(!done, resolver.stderr());
      return JSON.parse(value);
    }

    /** Resolves once the board runs. `start` then makes it join. */
    async function powerUp() {
      const board = runBoard(engine, "onWifi", inside);
      boards.push(board);
      board.tell({ start: {}, wifi: {} });
      await board.next(/no token/);
      return board;
    }

    function start(board: Board, address = "10.9.0.1", port = 8080, options = {}) {
      const wifi = { ssid: "Home", port, mdns: true, retryMs: 20 };
      board.tell({ network: { address }, start: { token: "t", address, ...options }, wifi });
      return board;
    }

    function statusFor(host: string): string {
      const curl = [
        "curl",
        "-s",
        "--noproxy",
        "*",
        "-o",
        "/dev/null",
        "-w",
        "%{http_code}",
        "http://10.9.0.1:8080/mcp",
      ];
      const request = ["-H", `Host: ${host}:8080`, "-H", "Authorization: Bearer t", "-d", toolCall(1, "status")];
      return execFileSync(inside[0], [...inside.slice(1), ...curl, ...request], { encoding: "utf8" });
    }

    before(async () => {
      // The first run builds the host, which needs the machine's own network.
      const board = runBoard(engine, "onWifi");
      board.tell({ start: {}, wifi: {} });
      await board.next(/no token/).finally(board.stop);
    });

    beforeEach(async () => {
      boards = [];
      const args = ["--map-root-user", "--net", "sh", "-c", SET_UP, `${root}test/fixtures/board/resolver.py`];
      resolver = run({ command: "unshare", args, env: process.env as Record<string, string>, cwd: root });
      answers = createInterface({ input: resolver.child.stdout })[Symbol.asyncIterator]();
      await resolver.waitFor(/ready/);
      inside = ["nsenter", `--target=${resolver.pid}`, "--user", "--net", "--preserve-credentials"];
    });

    afterEach(async () => {
      await Promise.all([resolver, ...boards].map((process) => process.stop()));
      for (const board of boards) assert.doesNotMatch(board.stderr(), /abort|unhandled/);
    });

    it("is found by name and as _mcp._tcp, and again at a new address after a loss", async () => {
      const board = start(await powerUp());
      assert.deepEqual((await board.next(SERVING)).slice(1), ["http://10.9.0.1:8080/mcp", `${LABEL}.local`]);
      const service = (address: string) => [[`${LABEL}._mcp._tcp.local.`, `${LABEL}.local.`, [address], 8080, "/mcp"]];
      assert.deepEqual(await zeroconf("browse", 1), service("10.9.0.1"));
      assert.deepEqual(await zeroconf("types"), ["_mcp._tcp.local."]);
      assert.deepEqual(await zeroconf("ask", `${LABEL.toUpperCase()}.local.`, 1), [77, 1, [[1, 10, "10.9.0.1"]]]);
      assert.deepEqual(await zeroconf("ask", `${LABEL}.local.`, 28), [77, 1, [[47, 10, [1]]]]);
      assert.deepEqual([`${LABEL}.local`, "other.local"].map(statusFor), ["200", "403"]);

      board.tell({ network: { address: "10.9.0.2" }, drop: true });
      await board.next(/serving MCP at http:\/\/10\.9\.0\.2/);
      assert.deepEqual(await zeroconf("browse", 1), service("10.9.0.2"));
    });

    it("takes another name when its own is taken, and the Host check follows", async () => {
      await zeroconf("occupy", LABEL);
      const board = start(await powerUp());
      assert.equal((await board.next(SERVING))[2], `${LABEL}-a1b2c3.local`);
      assert.deepEqual([`${LABEL}-a1b2c3.local`, `${LABEL}.local`].map(statusFor), ["200", "403"]);
    });

    it("gives three boards that start together three names, of the longest kind", async () => {
      await Promise.all([powerUp(), powerUp(), powerUp()]);
      boards.forEach((board, at) => start(board, `10.9.0.${at + 1}`, 8080, { name: "n".repeat(70) }));
      const hosts = await Promise.all(boards.map(async (board) => `${(await board.next(SERVING))[2]}.`));
      assert.equal(new Set(hosts).size, 3);
      const found = (await zeroconf("browse", 3)).map(([, host, addresses]) => [host, addresses]);
      assert.deepEqual(found.sort(), hosts.map((host, at) => [host, [`10.9.0.${at + 1}`]]).sort());
    });

    it("spares the network what it knows or has just heard, and keeps a name that nobody defends", async () => {
      const board = start(await powerUp());
      await board.next(SERVING);
      await zeroconf("send", []);
      const question = `${HOST}00010001`;
      assert.deepEqual(await zeroconf("send", [header(0, 1, 1) + question + addressRecord("01")]), []);
      const { length } = await zeroconf("send", Array(100).fill(header(0, 1) + question));
      assert.ok(length >= 1 && length <= 10, `${length} answers`);
      await zeroconf("send", [header(0x8400, 0, 1) + addressRecord("63")]);
      assert.equal((await board.next(SERVING))[2], `${LABEL}.local`);
    });

    it("outlasts pointer loops, false counts and damaged packets, and keeps nothing of them", async () => {
      const board = start(await powerUp());
      await board.next(SERVING);
      const instance = name(LABEL, "_mcp", "_tcp", "local");
      const sound = [
        `${header(0, 2, 1, 1) + HOST}00ff0001${instance}00ff0001`,
        `${name("_mcp", "_tcp", "local")}000c0001000011940002c028`,
        "c028002100010000007800080000000000ffc00c",
      ].join("");
      const random = new Random(2);
      const damaged = Array.from({ length: 1500 }, () => {
        const packet = mutate(random, Buffer.from(sound, "hex")).subarray(0, 400);
        // A damaged response could be a true conflict.
        packet[2] &= 0x7f;
        return packet.toString("hex");
      });
      const looping = [0, 0x8400].flatMap((flags) => [
        `${header(flags, 1)}c00c00010001`,
        `${header(flags, 0xffff, 0xffff, 0xffff, 0xffff)}${"c00c00010001".repeat(240)}`,
        `${header(flags, 1) + HOST.slice(0, 34)}c00c00010001`,
        `${header(flags, 0, 1) + HOST}0001000100000078ffff`,
      ]);
      looping.push(`${header(0, 0, 1) + name("_mcp", "_tcp", "local")}000c00010000119400040161c027`);
      const cut = Array.from({ length: sound.length / 2 }, (_, bytes) => sound.slice(0, bytes * 2));
      await zeroconf("send", [sound]);
      const before = engine === "xs" && (await board.heap());
      await zeroconf("send", [...looping, ...cut, ...damaged]);
      assert.deepEqual(await zeroconf("ask", `${LABEL}.local.`, 1), [77, 1, [[1, 10, "10.9.0.1"]]]);
      if (!before) return;
      const after = await board.heap();
      assert.equal(after.keys, before.keys);
      assert.ok(after.used <= before.used + 512, `${before.used} grew to ${after.used}`);
    });
  });
}
