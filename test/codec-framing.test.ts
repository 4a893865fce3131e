// The transports' readers, which know no sockets, with their input cut at every byte.
import assert from "node:assert/strict";
import { bufferOf, cutsOf, importDeviceCode } from "./support/device-code";
import { bytes, head } from "./support/wire";

describe("framing", () => {
  let code: any;

  before(async () => {
    const http = ["head", "head-reader", "body-reader", "repeated-head"].map((name) => `transports/http/${name}.ts`);
    code = await importDeviceCode(...http, "transports/stdio/line-reader.ts");
  });

  /** Gives a reader pieces until it is done, and returns what it left. */
  function feed(reader: any, pieces: ArrayBuffer[], maxBytes?: number): string {
    let left = "";
    for (const piece of pieces) {
      let at = 0;
      while (at < piece.byteLength && !reader.done) {
        if (reader.wanted) reader.grow();
        at = reader.read(piece, at, maxBytes);
      }
      left += Buffer.from(piece, at);
    }
    assert.ok(reader.done);
    return left;
  }

  function readHead(pieces: ArrayBuffer[], maxBytes = 4096) {
    const reader = new code.HeadReader();
    const left = feed(reader, pieces, maxBytes);
    return { reader, left, head: code.parseHead(reader.text, 8) };
  }

  function readBody(length: number, pieces: ArrayBuffer[]): string[] {
    const reader = new code.BodyReader(length, { maxBodyBytes: 32, readBytes: 8 });
    const left = feed(reader, pieces);
    return [`${Buffer.from(reader.bytes.subarray(0, reader.length))}`, left];
  }

  it("reads an HTTP head", () => {
    const lines = [
      "",
      "PUT /x HTTP/1.1",
      "hOsT:  a ",
      "X: \xff\0\xc3",
      "Mcp-Param-A: 1",
      "Content-Length:12",
      "",
      "\r\nnext",
    ];
    for (const pieces of cutsOf(Buffer.from(lines.join("\r\n"), "latin1"))) {
      const { head, left } = readHead(pieces);
      assert.deepEqual(
        [head.verb, head.target, head.host, [...head.params], code.bodyLength(head), left],
        ["PUT", "/x", "a", [["a", "1"]], 12, "\r\nnext"],
      );
    }
  });

  it("refuses a head that a proxy could read otherwise", () => {
    const lines = ["A: b\nContent-Length: 1", "A: b\rContent-Length: 1", "Content-Length: \v1", "Content-Length\0: 1"];
    const texts = [...lines.map((line) => `\r\n${line}\r\n\r\n`), "\nA: b\r\n\r\n", "\r\nA: b\r\n\n"];
    for (const pieces of texts.flatMap((text) => cutsOf(bytes("POST / HTTP/1.1", text))))
      assert.throws(() => readHead(pieces), { status: 400 });
  });

  it("holds a head to its limits exactly", () => {
    const withHeaders = (count: number) => bytes("GET / HTTP/1.1\r\n", "a:b\r\n".repeat(count), "\r\n");
    const most = withHeaders(8);
    for (const pieces of cutsOf(most)) {
      assert.equal(readHead(pieces, most.length).head.verb, "GET");
      assert.throws(() => readHead(pieces, most.length - 1), { status: 431, message: /maxHeaderBytes/ });
    }
    assert.throws(() => readHead([bufferOf(withHeaders(9))]), { status: 431, message: /maxHeaders/ });
  });

  it("reads a body of a stated length, and a chunked one with extensions and trailers", () => {
    for (const pieces of cutsOf(bytes("é😀\r\nnext"))) assert.deepEqual(readBody(8, pieces), ["é😀\r\n", "next"]);
    const chunked = ['2;a="b\\""', "é", "00A", "0123456789", "0", "Sum: 1", "", "next"];
    for (const pieces of cutsOf(bytes(chunked.join("\r\n")))) {
      assert.deepEqual(readBody(code.CHUNKED, pieces), ["é0123456789", "next"]);
    }
  });

  it("refuses chunks that are malformed or too many, and framing without end", () => {
    const malformed = ["\r\n", "-1\r\n", "0x1\r\n", "g\r\n", "1\r\nab\r\n"];
    malformed.push("1\n", "1\r\r", "1 2\r\n", "1;a\n", '1;a="\r\n', "1\r\na\n", "0\r\n\n", "0\r\n \r\n");
    const endless = [
      "21\r\n",
      "1\r\na\r\n".repeat(33),
      "0".repeat(40),
      `1;${"e".repeat(40)}`,
      `0\r\n${"a:b\r\n".repeat(20)}`,
    ];
    for (const [status, texts] of [
      [400, malformed],
      [413, endless],
    ] as const) {
      for (const pieces of texts.flatMap((text) => cutsOf(bytes(text)))) {
        assert.throws(() => readBody(code.CHUNKED, pieces), { status });
      }
    }
  });

  it("takes a head for a repeat only if nothing but the digits of its length changed", () => {
    const original = head({ "X-Content-Length": "25", "Content-Length": "25", Authorization: "Bearer 25" });
    const first = readHead([bufferOf(original)]);
    const repeated = code.RepeatedHead.of(first.reader.text, first.head, {});
    const digits = original.indexOf("\nContent-Length: ") + "\nContent-Length: ".length;
    for (let at = 0; at < original.length; at++) {
      for (let byte = 0; byte < 256; byte++) {
        const changed = Buffer.from(original).fill(byte, at, at + 1);
        const stated = changed.toString("latin1", digits, digits + 2);
        const same = at === digits || at === digits + 1 ? /^[1-9]\d$/.test(stated) : byte === original[at];
        for (const following of [0, 25, 31]) {
          const buffer = bufferOf(bytes("..", changed, "x".repeat(following)));
          assert.equal(repeated.match(buffer, 2), same ? Number(stated) : -1, `${changed}`);
        }
      }
    }
    assert.equal(repeated.match(bufferOf(original.subarray(0, -1)), 0), -1);
  });

  it("cuts lines, skips blank ones and marks those over the limit", () => {
    const data = bytes("\ufeff\r\né😀\r\n \n12345678\r\n123456789\n", "x".repeat(150), "end\r\nlast");
    for (const pieces of cutsOf(data)) {
      const reader = new code.LineReader(8);
      const lines: string[] = [];
      const collect = () => {
        if (reader.line === undefined) return;
        const { buffer, start, end, tail } = reader.line;
        const text = `${Buffer.from(tail ?? buffer.slice(start, end))}`.trim();
        lines.push(tail ? `over, ends in ${text.slice(-4)}` : text);
        reader.line = undefined;
      };
      for (const piece of pieces) for (let at = 0; at < piece.byteLength; collect()) at = reader.read(piece, at);
      reader.finish();
      collect();
      assert.deepEqual(lines, ["é😀", "12345678", "over, ends in 6789", "over, ends in xend", "last"]);
    }
  });

  it("finds the id at the end of an overlong line, unless it is an inner one", () => {
    const idOf = (tail: string) => code.trailingId(Uint8Array.from(bytes(tail)));
    assert.equal(idOf('é"}},"id": 7}'), '{"id": 7}');
    for (const tail of ['x","id":7}}}', 'x\\"id":7}', 'x"}}}']) assert.equal(idOf(tail), undefined);
  });
});
