// The serial transport on both engines, over a pseudo-terminal.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import fc from "fast-check";
import { type Board, runBoard, toolCall } from "./fixtures/board/board";
import { engines, root } from "./support/sim";

const echo = (id: number, text = `text ${id}`) => toolCall(id, "echo", { text });

describe("the serial transport", () => {
  let folder: string;
  before(() => {
    folder = mkdtempSync(join(tmpdir(), "mcp-xs-pty-"));
    execFileSync("cc", [`${root}test/fixtures/board/pty.c`, "-o", join(folder, "pty")]);
  });
  after(() => rmSync(folder, { recursive: true }));

  function plugIn(engine: string, firmware: string) {
    const board = runBoard(engine, firmware, [join(folder, "pty")]);
    const lines = createInterface({ input: board.child.stdout })[Symbol.asyncIterator]();
    const logs: string[] = [];
    const send = (bytes: string | Uint8Array) => void board.child.stdin.write(bytes);
    async function reply() {
      for (;;) {
        const { value, done } = await lines.next();
        assert.ok(!done, board.stderr());
        if (!/^(# |mcp-xs: )/.test(value)) return JSON.parse(value);
        logs.push(value);
      }
    }
    /** Nothing may have been answered before this call is. */
    async function expectEcho(id: number, before: string | Uint8Array = "") {
      send(before);
      send(`${echo(id)}\n`);
      assert.deepEqual(await reply(), {
        jsonrpc: "2.0",
        id,
        result: { content: [{ type: "text", text: `text ${id}` }] },
      });
    }
    return { board, logs, send, reply, expectEcho };
  }

  for (const engine of engines) {
    for (const firmware of ["onConsole", "onUart"]) {
      describe(`${firmware}, on ${engine}`, () => {
        let port: ReturnType<typeof plugIn>;
        before(() => (port = plugIn(engine, firmware)).expectEcho(0));
        after(() => port.board.stop());

        it("finds a message after boot noise, on the same line too", async () => {
          await port.expectEcho(1, "ets Jul 29 2019\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\n\x1b[0;32mI (31) boot\r\n");
          await port.expectEcho(2, Uint8Array.of(0xff, 0, 0x7b, 0xe0, 0x5b, 0x80, 0x22));
          const noise = fc.sample(fc.uint8Array({ minLength: 3000, maxLength: 3000 }), { seed: 4, numRuns: 10 });
          await port.expectEcho(3, Buffer.concat([...noise, Buffer.from("\n")]));
        });

        it("reads a message that comes a byte at a time, and a batch", async () => {
          for (const byte of Buffer.from(`~[ { ${echo(4, "é😀").slice(1)}]\r\n`)) {
            port.send(Uint8Array.of(byte));
            await delay(2);
          }
          assert.equal((await port.reply())[0].result.content[0].text, "é😀");
        });

        it("answers neither half of a cut line", async () => {
          const line = toolCall(5, "echo", { id: 5, text: "cut" });
          const halves = Array.from(
            { length: line.length - 1 },
            (_, at) => `${line.slice(0, at + 1)}\n${line.slice(at + 1)}\n`,
          );
          await port.expectEcho(6, halves.join(""));
        });

        it("drops a line whose sender has gone", async () => {
          port.send(echo(7).slice(0, 40));
          await delay(2000);
          await port.expectEcho(8);
        });

        it("answers nothing of what it sends itself", async () => {
          port.send(`${toolCall(9, "no_such_tool")}\n${echo(10)}\n`);
          const own = [await port.reply(), await port.reply()].map((message) => `${JSON.stringify(message)}\n`);
          await port.expectEcho(
            11,
            `${own.join("")}# ${echo(12)}\nmcp-xs: joining "Home"\nlogin: \nERROR\r\n{"a":1}\n`,
          );
        });

        it("refuses an overlong message by its id, and goes on", async () => {
          port.send(`${echo(13, "x".repeat(30_000))}\n`);
          const { id, error } = await port.reply();
          assert.deepEqual([id, error.code], [13, -32600]);
          await port.expectEcho(14, `{"${"x".repeat(30_000)}\n`);
        });

        if (firmware !== "onConsole") return;

        it("keeps logs out of messages, and marks them", async () => {
          port.send(`${toolCall(15, "log", { text: `${echo(16)}\nmore` })}\n${toolCall(17, "chatter")}\n`);
          assert.equal((await port.reply()).id, 15);
          assert.deepEqual(port.logs, ["mcp-xs: serving MCP on the serial port", `# ${echo(16)}`, "# more"]);
          assert.equal((await port.reply()).result.content[0].text, "0123456789".repeat(1000));
          await port.expectEcho(18);
          assert.ok(port.logs.includes(`# ${"chatter".repeat(8)}`));
          assert.match(port.logs.join("\n"), /\d+ log lines were dropped/);
        });
      });
    }

    describe(`beside Wi-Fi that does not join, on ${engine}`, () => {
      let board: Board;
      before(() => (board = runBoard(engine, "besideWifi", [join(folder, "pty")])));
      after(() => board.stop());

      it("serves the official client", async () => {
        const client = new Client({ name: "test", version: "1" });
        // This transport is the framing on two given streams, whichever side uses it.
        await client.connect(new StdioServerTransport(board.child.stdout, board.child.stdin));
        assert.equal(client.getServerVersion()?.name, "Bob's Greenhouse");
        const { content } = await client.callTool({ name: "echo", arguments: { text: "é".repeat(3000) } });
        assert.deepEqual(content, [{ type: "text", text: "é".repeat(3000) }]);
        await client.close();
      });
    });
  }
});
