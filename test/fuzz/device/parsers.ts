// The targets that are functions of bytes. What one emits as RESULT, or throws, goes to its check in ../targets.ts.
import flash from "embedded:storage/flash";
import { Library } from "../../../boards/plugins/library";
import { parseManifest } from "../../../boards/plugins/package";
import { Store } from "../../../boards/plugins/store";
import { decodeText, parseNames } from "../../../src/engine";
import { matchTemplate, parseTemplate } from "../../../src/features/resources/uri-template";
import { countValues } from "../../../src/json/guard";
import { locate } from "../../../src/json/locate";
import { readOpenJson } from "../../../src/json/read";
import { JsonWriter } from "../../../src/json/writer";
import type { Limits } from "../../../src/limits";
import { EventReader } from "../../../transports/client/http/event-reader";
import { MessageBuffer } from "../../../transports/client/message-buffer";
import { BodyReader } from "../../../transports/http/body-reader";
import { bodyLength, parseHead } from "../../../transports/http/head";
import { HeadReader } from "../../../transports/http/head-reader";
import { ResponseReader } from "../../../transports/http/response-reader";
import { RESULT } from "./tape";
import { emit } from "./world";

interface Input {
  /** The next piece, as a socket might give it. */
  next(): ArrayBuffer | undefined;
  whole(): ArrayBuffer;
}

const NAMES = Object.freeze(["id", "params"]);
const BLOCK_BYTES = 4096;

function emitJson(value: unknown): void {
  for (const writer = new JsonWriter(value, 64); !writer.done;) emit(RESULT, writer.next());
}

function linesOf(input: Input): string[] {
  const buffer = input.whole();
  try {
    return decodeText(buffer, 0, buffer.byteLength).split("\t", 3);
  } catch {
    throw new Error("it is not UTF-8");
  }
}

export function json(input: Input, limits: Limits): void {
  const buffer = input.whole();
  const span = { buffer, start: 0, end: buffer.byteLength };
  try {
    locate(span, ["params", "id"]);
  } catch {
    throw new Error("locate threw, and it is given bytes that have not been parsed");
  }
  const text = decodeText(buffer, 0, span.end);
  countValues(span, text, limits);
  parseNames(text, NAMES);
  emitJson(readOpenJson(span, limits.maxValues, { values: 0 }));
}

export function httpRequest(input: Input, limits: Limits): void {
  const reader = new HeadReader();
  let piece: ArrayBuffer | undefined;
  let at = 0;
  while (!reader.done) {
    if ((piece = input.next()) === undefined) return;
    at = reader.read(piece, 0, limits.maxHeaderBytes);
  }
  const head = parseHead(reader.text, limits.maxHeaders);
  const length = bodyLength(head);
  if (length > limits.maxBodyBytes) throw new Error("it is over maxBodyBytes");
  const body = new BodyReader(length, limits);
  while (length !== 0 && !body.done) {
    if (at === piece!.byteLength) [piece, at] = [input.next(), 0];
    if (piece === undefined) return;
    if (body.wanted) body.grow();
    at = body.read(piece, at);
  }
  const { verb, target, host, authorization, name } = head;
  const left = piece!.byteLength - at + input.whole().byteLength;
  emitJson({ verb, target, host, authorization, name, left, body: body.bytes.subarray(0, body.length).toBase64() });
}

export function httpResponse(input: Input, limits: Limits): void {
  const reader = new ResponseReader(limits);
  for (let piece; !reader.done && (piece = input.next());) reader.read(piece);
  if (!reader.done && !reader.endsAtClose) return;
  emitJson({ status: reader.status, body: reader.body!.bytes.subarray(0, reader.body!.length).toBase64() });
}

export function events(input: Input, limits: Limits): void {
  const reader = new EventReader(
    new MessageBuffer({ limits, freeBytes: Infinity, holdableBytes: Infinity, hold() {} }),
  );
  const found: string[] = [];
  for (let piece; (piece = input.next());) {
    for (let at = 0; at < piece.byteLength;) {
      at = reader.read(new Uint8Array(piece), at, piece.byteLength);
      const event = reader.take();
      if (event) found.push(new Uint8Array(event.buffer, 0, event.end).toBase64());
    }
  }
  emitJson(found.join());
}

/** A template and a URI, parted by a tab. */
export function uriTemplate(input: Input): void {
  const [source, uri = ""] = linesOf(input);
  // It is an app's own, and is parsed at build time.
  const template = parseTemplate(source.slice(0, 80), "template");
  if (source.length > 80) return;
  // An app's own names become properties, so only those that it was built with are matched.
  if (![...template.names, ...template.query].every((name) => ["id", "name", "path", "size"].includes(name))) return;
  emitJson(matchTemplate(template, uri) ?? null);
}

/** A publisher's key and a package's head, parted by a tab. */
export function pluginPackage(input: Input): void {
  const [key, head = ""] = linesOf(input);
  // The device reads a manifest only once it is signed, and a publisher may sign anything.
  parseManifest(head.split("\n", 1)[0]);
  emitJson((Library.prototype as any).verify.call({ host: { settings: { publishers: [key] } } }, head));
}

/** The starts of the two blocks of the index, which are the halves of the input. */
export function pluginStore(input: Input): void {
  const bytes = new Uint8Array(input.whole());
  const partition = flash.open({ path: "xs" });
  partition.eraseBlock(0, 2);
  partition.write(bytes.subarray(0, bytes.length >> 1), 0);
  partition.write(bytes.subarray(bytes.length >> 1), BLOCK_BYTES);
  const store = new Store();
  const place = store.allocate("new", 100, 5000);
  store.record({ name: "new", version: "1.0.0", built: 1, state: "enabled", id: 9, ...place });
  emitJson(store.index().rows.map(({ name, block }) => `${name} ${block}`));
}
