// What Node's own parser makes of the bytes that ours was given.
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const { HTTPParser, methods } = createRequire(import.meta.url)("_http_common");

/** The first message: whole, unfinished (undefined), or refused. */
function readWithNode(type: "REQUEST" | "RESPONSE", bytes: Buffer) {
  const parser = new HTTPParser();
  const parts: Buffer[] = [];
  let [fields, url, head, isDone]: [string[], string, any, boolean] = [[], "", undefined, false];
  parser.initialize(HTTPParser[type], {});
  parser[HTTPParser.kOnHeaders] = (more: string[], part: string) => head ?? (fields.push(...more), (url += part));
  parser[HTTPParser.kOnHeadersComplete] = (...[, , more = [], method, target = url, status]: any[]) => {
    head = { verb: methods[method], target, status, fields: [...fields, ...more] };
    return 0;
  };
  parser[HTTPParser.kOnBody] = (part: Buffer) => parts.push(Buffer.from(part));
  parser[HTTPParser.kOnMessageComplete] = () => {
    if (head.status < 200) [head, fields] = [undefined, []];
    else isDone = true;
  };
  let at = 0;
  // A byte at a time, to learn where the message ends.
  for (; at < bytes.length && !isDone; at++) {
    const error = parser.execute(bytes.subarray(at, at + 1)) as any;
    if (error instanceof Error) return (parser.close(), { refusal: error as any, at });
  }
  if (!isDone) parser.finish();
  parser.close();
  return isDone ? { ...head, body: Buffer.concat(parts).toString("base64"), left: bytes.length - at } : undefined;
}

/** Node also refuses a method that it does not know, and odd bytes in a target or in a header that frames nothing. */
function isHarmless({ code, reason }: any, bytes: Buffer, at: number): boolean {
  const text = bytes.toString("latin1");
  const start = text.lastIndexOf("\n", at - 1) + 1;
  const line = text.slice(start, text.indexOf("\n", at) + 1);
  if (text.slice(0, start).trim() === "") return /^\s*[^\r\n]*\r?\n$/.test(line);
  if (text.slice(start).trimStart().startsWith("HTTP/1.")) return true;
  if (!/^[^\r\n]+\r\n$/.test(line)) return false;
  const name = line.split(":")[0].replace(/^[^!-~]+|[^!-~]+$/g, "");
  const isTrailer = text.slice(0, start).trimStart().includes("\r\n\r\n");
  const isBodiless = /^HTTP\/1\.\d (1\d\d|[23]04)/.test(text.slice(text.lastIndexOf("HTTP/1.", at)));
  if (/^(content-length|transfer-encoding)$/i.test(name)) return isTrailer || isBodiless;
  if (/chunk extensions/.test(reason)) return /^[\da-f]+;([\t !#-\xff]|"([^"\\]|\\.)*")*\r\n$/i.test(line);
  return code === "HPE_INVALID_HEADER_TOKEN" || /Invalid header/.test(reason);
}

/** Throws unless Node reads what we accepted as we do, or refuses it for a reason that is not about framing. */
export function compareWithNode(type: "REQUEST" | "RESPONSE", bytes: Buffer, ours: any): void {
  const theirs = readWithNode(type, bytes);
  assert.ok(theirs, "Node waits for more");
  if (theirs.refusal) {
    const { refusal, at } = theirs;
    return assert.ok(isHarmless(refusal, bytes, at), `Node refuses byte ${at}: ${refusal.code}, ${refusal.reason}`);
  }
  if (type === "RESPONSE") return assert.deepEqual(ours, { status: theirs.status, body: theirs.body });
  // Our reader has DEL for each byte that is not ASCII.
  const masked = (text: string) => text.replace(/[\x80-\xff]/g, "\x7f");
  function header(name: string): string | undefined {
    const values = theirs.fields.filter(
      (_: string, at: number) => at % 2 && theirs.fields[at - 1].toLowerCase() === name,
    );
    return values.length ? masked(values.join(", ")) : undefined;
  }
  const { verb, target, body, left } = theirs;
  const headers = { host: header("host"), authorization: header("authorization"), name: header("mcp-name") };
  assert.deepEqual(ours, JSON.parse(JSON.stringify({ verb, target: masked(target), ...headers, left, body })));
}
