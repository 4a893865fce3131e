import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { buffer } from "node:stream/consumers";
import { type Program, runProgram } from "./support/host";
import { engines } from "./support/sim";

const pattern = (length: number) => Buffer.from(Uint8Array.from({ length }, (_, index) => (index * 7) % 251));

for (const engine of engines) {
  describe(`the ${engine} host's classes`, () => {
    let program: Program;
    const start = (name: string, port = 0) => (program = runProgram(engine, "io", name, { port }));
    const open = async (name: string) => connect(await start(name).reported("port"), "127.0.0.1");
    afterEach(() => program.stop());

    it("reads by count, into a view or whole, and calls onReadable only for new bytes", async () => {
      const socket = await open("reading");
      socket.write("abcde");
      assert.deepEqual(await program.reported("first"), [5, "ab", true]);
      socket.end("fg");
      assert.deepEqual(await program.reported("second"), [5, [2, 1], [0, 99, 100, 0], "fg", true, "127.0.0.1"]);
      assert.deepEqual(await program.reported("end"), [2, true]);
      assert.equal(await program.exited, 0);
    });

    it("refuses a write past the writable count, copies what it takes, and says when it has left", async () => {
      const received = await buffer(await open("writing"));
      assert.deepEqual(await program.reported("first"), [8192, true, 192, true, 0, 1]);
      assert.equal(await program.reported("again"), 8192);
      assert.deepEqual(received, Buffer.concat([Buffer.alloc(8000, 1), Buffer.alloc(192, 2)]));
    });

    it("carries a megabyte through buffers of 8,192 bytes", async () => {
      const socket = await open("echo");
      const sent = pattern(1 << 20);
      socket.write(sent);
      const chunks: Buffer[] = [];
      let length = 0;
      for await (const chunk of socket) if ((chunks.push(chunk), (length += chunk.length)) >= sent.length) break;
      assert.ok(Buffer.concat(chunks).equals(sent));
      assert.equal(await program.reported("most"), 8192);
    });

    it("sends what was written before a close", async () => {
      assert.equal((await buffer(await open("lastWords"))).length, 8192);
    });

    it("resets a connection that is closed with bytes unread", async () => {
      const socket = await open("closeUnread");
      socket.write("unread");
      await assert.rejects(buffer(socket), { code: "ECONNRESET" });
    });

    it("refuses writes after a peer's close, and reports it once the bytes are read", async () => {
      (await open("peerCloses")).end("last");
      assert.deepEqual(await program.reported("events"), ["last", "error"]);
    });

    it("stalls a writer whose peer does not read, and reports a reset", async () => {
      const socket = (await open("flood")).pause();
      const sent = await program.reported("stalled");
      if (engine === "xs") assert.ok(sent < 1 << 20, `${sent} bytes`);
      socket.resetAndDestroy();
      assert.equal(await program.exited, 0);
    });

    it("serves a burst of connections without a reset", async () => {
      const port = await start("crowd").reported("port");
      const sockets = Array.from({ length: 20 }, () => connect(port, "127.0.0.1"));
      await Promise.all(sockets.map((socket) => once(socket, "connect")));
      await program.waitFor(/open=8\n/);
      const replies = sockets.map((socket, index) => (socket.write(`${index}`), buffer(socket)));
      assert.deepEqual((await Promise.all(replies)).map(Number), [...sockets.keys()]);
      if (engine === "xs") assert.doesNotMatch(program.stderr(), /open=9/);
    });

    it("connects out, and reports a refusal as onError", async () => {
      const server = createServer((socket) => socket.once("data", (data) => socket.end(`${data}!`)));
      await once(server.listen(0, "127.0.0.1"), "listening");
      const { port } = server.address() as AddressInfo;
      try {
        assert.equal(await start("dial", port).reported("early"), true);
        assert.deepEqual(await program.reported("heard"), ["ping!", port]);
        assert.equal(await program.exited, 0);
      } finally {
        server.close();
      }
      assert.equal(await start("dial", port).reported("error"), false);
    });

    it("copies standard input to standard output, and flushes before it exits", async () => {
      const sent = pattern(300_000);
      const { stdin, stdout } = start("echoStandardIO").child;
      stdin.end(sent);
      assert.ok((await buffer(stdout)).equals(sent));
      assert.equal(await program.exited, 0);
    });

    it("runs timers as a board does, across the wrap of Time.ticks", async () => {
      assert.deepEqual(await start("timers").reported("timers"), [["moved", true], true, true]);
      assert.equal(await program.exited, 0);
    });

    it("has the engine primitives, and logs on standard error alone", async () => {
      assert.equal((await buffer(start("primitives").child.stdout)).length, 0);
      assert.deepEqual(await program.reported("primitives"), ["é", true, "bc", null, 6, 2, true, "+/8BAg=="]);
      assert.match(program.stderr(), /^traced$/m);
    });

    it("ends when a timer throws", async () => {
      assert.equal(await start("timerThrows").exited, 70);
      assert.match(program.stderr(), /unhandled exception: RangeError: from a timer/);
    });

    it("ends on a rejection that nobody handles, and only then", async () => {
      assert.equal(await start("rejects").exited, 70);
      assert.match(program.stderr(), /unhandled rejection: Error: nobody listens/);
      assert.equal(await start("rejectsAndHandles").reported("caught"), "handled");
      assert.equal(await program.exited, 0);
    });

    it("dies with the command, even in a loop that never yields", async () => {
      await start("spins").waitFor(/spinning/);
      program.child.kill("SIGKILL");
      // This waits for standard error to close, which the host holds open too.
      await program.exited;
      assert.doesNotMatch(program.stderr(), /outlived/);
    });
  });
}
