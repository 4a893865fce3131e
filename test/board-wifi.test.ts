// A board's start-up on both engines, with a simulated access point. mDNS is off: see interop/mdns.test.ts.
import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { type Board, post, runBoard, toolCall } from "./fixtures/board/board";
import { engines } from "./support/sim";
import { freePort } from "./support/ports";

const token = "token-7f3a";
const password = "password 9c1e";
const SERVING = /mcp-xs: serving MCP at (\S+)\n/;

for (const engine of engines) {
  describe(`a board on Wi-Fi, on ${engine}`, () => {
    let board: Board;
    let port: number;

    function start(network = {}, wifi = {}, options: object = { token }) {
      const usual = { ssid: "Home", password, port, retryMs: 20, joinMs: 150 };
      board.tell({ network: { password, ...network }, start: options, wifi: { ...usual, ...wifi } });
    }

    async function status() {
      const { text } = await post(port, toolCall(1, "status"), { authorization: `Bearer ${token}` });
      return JSON.parse(JSON.parse(text).result.content[0].text);
    }

    beforeEach(async () => {
      port = await freePort();
      board = runBoard(engine, "onWifi");
    });

    afterEach(async () => {
      await board.stop();
      assert.doesNotMatch(board.stderr(), RegExp(`${token}|${password}|abort|unhandled`));
    });

    it("joins, says where it serves, and asks for the token", async () => {
      start();
      await board.next(/mcp-xs: joining "Home"\n/);
      assert.equal((await board.next(SERVING))[1], `http://127.0.0.1:${port}/mcp`);
      assert.equal((await post(port, toolCall(1, "status"))).status, 401);
      const { signal, free, used } = await status();
      assert.equal(signal, -55);
      assert.ok(free > 0 && used > 0);
      if (engine === "xs") assert.equal(free + used, 65536);
    });

    it("neither joins nor listens without a token, unless told so in as many words", async () => {
      for (const options of [{}, { token: "" }, { allowAnyoneWithoutToken: "false" }]) {
        start({}, {}, options);
        await board.next(/not listening on the network, because there is no token\. Set one/);
      }
      await assert.rejects(post(port, ""), { code: "ECONNREFUSED" });
      assert.doesNotMatch(board.stderr(), /joining/);
      start({}, {}, { allowAnyoneWithoutToken: true });
      await board.next(SERVING);
      assert.equal((await post(port, toolCall(1, "status"))).status, 200);
    });

    it("names a mistake in the settings, and does not reboot", async () => {
      start({}, { ssid: "" });
      await board.next(/cannot start: there is no Wi-Fi name/);
      start({}, { ssid: "é".repeat(17) });
      await board.next(/cannot start: a Wi-Fi name has at most 32 bytes/);
      start({}, {}, { token: `${token} ` });
      await board.next(/cannot start: The token must be/);
    });

    it("joins an open network", async () => {
      start({ password: undefined }, { password: undefined });
      await board.next(SERVING);
    });

    it("tries again after a refusal, a hang and a lack of DHCP, and says which it was", async () => {
      start({ password: "another" });
      await board.next(/cannot join "Home"\. Check the name and the password.* Trying again in 1 s\.\n/);
      board.tell({ network: { mode: "ignore", password } });
      await board.next(/no answer from "Home"/);
      board.tell({ network: { mode: "withhold address" } });
      await board.next(/no address from "Home"\. Check that its DHCP/);
      await assert.rejects(post(port, ""), { code: "ECONNREFUSED" });
      board.tell({ network: { mode: "accept" } });
      await board.next(SERVING);
      assert.equal((await status()).signal, -55);
      assert.doesNotMatch(board.stderr(), /already connecting/);
    });

    it("frees every socket when the link goes, and serves again when it is back", async () => {
      start();
      await board.next(SERVING);
      const sockets = Array.from({ length: 6 }, () => connect(port, "127.0.0.1").on("error", () => {}));
      await Promise.all(sockets.map((socket) => once(socket, "connect")));
      for (const socket of sockets) socket.resume().write("POST /mcp HTTP/1.1\r\nHost: 127.");
      const closed = sockets.map((socket) => new Promise((resolve) => socket.on("close", resolve)));
      await status();
      board.tell({ network: { mode: "refuse" }, drop: true });
      await board.next(/lost "Home"/);
      await Promise.all(closed);
      await assert.rejects(post(port, ""), { code: "ECONNREFUSED" });
      board.tell({ network: { mode: "accept" } });
      await board.next(SERVING);
      await status();
    });

    it("notices an address that changes or goes, of which the SDK says nothing", async () => {
      start();
      await board.next(SERVING);
      board.tell({ network: { address: "127.0.0.2" } });
      assert.equal((await board.next(SERVING))[1], `http://127.0.0.2:${port}/mcp`);
      await status();
      board.tell({ network: { address: "" } });
      await board.next(/lost "Home"/);
      assert.doesNotMatch(board.stderr(), /FE80/);
    });

    it("tries again when a transport cannot open", async () => {
      const squatter = createServer().listen(port, "127.0.0.1");
      await once(squatter, "listening");
      start();
      await board.next(/cannot serve on "Home"\. .*in use/).finally(() => squatter.close());
      await board.next(SERVING);
      await status();
    });

    it("does not grow over 25 losses", async () => {
      start({}, { retryMs: 1 });
      await board.next(SERVING);
      const used = [];
      for (let loss = 0; loss < 25; loss++) {
        used.push((await status()).used);
        board.tell({ drop: true });
        await board.next(SERVING);
      }
      if (engine === "xs") assert.ok(Math.min(...used.slice(-5)) <= Math.max(...used.slice(1, 6)), used.join());
    });

    it("takes the date only from a sound answer to its own request, also after 2036", async () => {
      const server = createSocket("udp4").bind(0, "127.0.0.1").unref();
      await once(server, "listening");
      start({}, { sntp: `127.0.0.1:${(server.address() as AddressInfo).port}` });
      const [request, from] = await once(server, "message");
      assert.deepEqual([request.length, request[0]], [48, 0x23]);
      function answer(date: string, change: (packet: Buffer) => unknown = () => {}) {
        const packet = Buffer.alloc(48);
        packet.set([0x24, 2]);
        request.copy(packet, 24, 40);
        packet.writeUInt32BE((Date.parse(date) / 1000 + 2208988800) % 2 ** 32, 40);
        change(packet);
        return packet;
      }
      const unsound = [
        (p) => p[31]++,
        (p) => (p[1] = 0),
        (p) => (p[0] = 0xe4),
        (p) => (p[0] = 0x23),
        (p) => p.fill(0, 40),
      ];
      const packets = [
        Buffer.alloc(0),
        answer("2001").subarray(0, 47),
        ...unsound.map((change) => answer("2001", change)),
      ];
      for (const packet of [...packets, answer("2040-05-06T07:08:09Z"), answer("2002")]) {
        server.send(packet, from.port, from.address);
      }
      await board.next(/set its clock to/);
      await status();
      server.close();
      assert.deepEqual(board.stderr().match(/(?<=set its clock to ).*/g), ["2040-05-06T07:08:09.000Z"]);
    });
  });
}
